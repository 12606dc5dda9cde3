"""Aider: `.aider.chat.history.md`, to which every run in a repository adds its own part.

A place is the offset of the run's heading, a colon and the file. Positions are offsets too.
Nothing says which run wrote a line, so a file that another run also writes is nobody's log.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Self

from fm_deliver import plugin
from fm_deliver.plugin import LogEvent, RunningAgent, SessionLog
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed

_OPTION = "--chat-history-file"
_HEADING = b"\n# aider chat started at "
_MOST_SEARCHED = 8 * 1024**2
"""In bytes. A run that has written more has no log."""
_STAMP = len("2026-01-01 00:00:00")
# Aider ends its own lines and the user's with two spaces. A reply stands as the model wrote it.
_MESSAGE = re.compile(rb"(?:(?<=  \n)|(?<=\n\n))\n((?:####(?: .*)?  \n)+)")
_NOTE = re.compile(rb"^> (.*(?:\nCost: .*)?)  \n", re.M)
_BEFORE_REPLY = re.compile(rb"(?<=  \n)\n")
_AFTER_REPLY = re.compile(
    rb"\n\n(?=> (?:Tokens: [\d.]+k? sent.*(?:\nCost: .*)?|litellm\..*|Traceback .*)  \n|>  \n)"
)
_NO_MESSAGE = re.compile(r"[/!]|<blank>\Z|.* \(Y\)es/\(N\)o.*\]: \w+\Z")
_FAILURE = re.compile(
    r"litellm\.|Traceback |Empty response received|Model .* has hit a token limit"
)


class Log(SessionLog):
    @classmethod
    def owned_by(cls, agent: RunningAgent) -> Self | None:
        words = agent.processes[0].argv if agent.processes else ()
        path = _history(agent.cwd, words, agent.env.get("AIDER_CHAT_HISTORY_FILE"))
        start = _start(path, agent)
        if start is None or _has_another_writer(path, tuple(shared.pids(agent))):
            return None
        return cls(f"{start}:{path}")

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        if log := cls.owned_by(agent):
            return [log]
        # With no candidates, a log that was this run's earlier would still be waited for.
        raise OSError("No chat history is this run's alone")

    @property
    def session(self) -> str:
        return self.place

    def end(self) -> int:
        return self.after(0)[1]

    def after(self, position: int) -> tuple[Sequence[LogEvent], int]:
        start, _, path = self.place.partition(":")
        stat = os.stat(path)
        events = _read(path, int(start), (stat.st_size, stat.st_mtime_ns))
        new = [(at, event) for at, event in events if at > position]
        return [event for _, event in new], new[-1][0] if new else position

    def last(self) -> LogEvent | None:
        return next(reversed(self.after(0)[0]), None)


def _history(cwd: str, words: Sequence[str], variable: str | None = None) -> Path:
    split = [part for word in words for part in word.split("=", 1)]
    named = [variable, *(value for option, value in pairwise(split) if option == _OPTION)][-1]
    if named:
        return Path(cwd, named)
    folders = (Path(cwd), *Path(cwd).parents)
    root = next((each for each in folders if (each / ".git").exists()), folders[0])
    return root / ".aider.chat.history.md"


def _start(path: Path, agent: RunningAgent) -> int | None:
    """Where the last heading is, if no other run has begun since the agent started."""
    stamps: dict[bytes, int] = {}
    with suppress(FileNotFoundError, ValueError), path.open("rb") as file:
        skipped = file.seek(max(path.stat().st_size - _MOST_SEARCHED, 0))
        data = file.read()
        at = len(data)
        while (at := data.rfind(_HEADING, 0, at)) >= 0:
            stamp = data[at + len(_HEADING) : at + len(_HEADING) + _STAMP]
            if not shared.during(agent, datetime.fromisoformat(stamp.decode()).timestamp()):
                break
            stamps.setdefault(stamp, skipped + at)
    return stamps.popitem()[1] if len(stamps) == 1 else None


@lru_cache(maxsize=64)
def _has_another_writer(path: Path, ours: tuple[int, ...]) -> bool:
    """One that starts later gives itself away by its heading, so one search is enough."""
    import psutil  # Slow to load, and every send loads a reader.

    for process in psutil.process_iter():
        with suppress(psutil.Error, SystemError):
            words = process.cmdline()
            if "aider" not in map(os.path.basename, words[:3]):
                continue
            if {process.pid, process.ppid()}.isdisjoint(ours):
                variable = process.environ().get("AIDER_CHAT_HISTORY_FILE")
                is_shared = _history(process.cwd(), words, variable) == path
                if is_shared and plugin.terminal_of(process.pid):
                    return True
    return False


@lru_cache(maxsize=16)
def _read(path: str, start: int, version: object) -> list[tuple[int, LogEvent]]:
    with open(path, "rb") as file:
        file.seek(start)
        data = file.read()
    if not data.startswith(_HEADING) or _HEADING in data[1:]:
        raise OSError(f"Another run of Aider has written to {path}")
    return [(start + at, event) for at, event in _events(data)]


def _events(data: bytes) -> Iterator[tuple[int, LogEvent]]:
    messages = list(_MESSAGE.finditer(data))
    limits = [*(each.start() for each in messages[1:]), len(data)]
    for message, limit in zip(messages, limits, strict=False):
        lines = message[1].decode(errors="replace").split("\n")[:-1]
        text, start = "\n".join(line[5:-2] for line in lines), message.end()
        running, replied = not _NO_MESSAGE.match(text), False
        if running:
            yield start, LogEvent(kind="message", text=text)
        for at, is_reply, said in _entries(data, start, limit):
            if is_reply:
                running = replied = True
                yield at, LogEvent(kind="reply", text=said)
            elif end := _end(said, running=running, replied=replied):
                running = replied = False
                yield at, end
            else:
                running |= said.startswith("Retrying in ")


def _entries(data: bytes, at: int, end: int) -> Iterator[tuple[int, bool, str]]:
    """Where each note or reply ends, whether it is a reply, and its text.

    A reply is known by the note that follows it. One that was interrupted has none.
    """
    while at < end:
        before = _BEFORE_REPLY.search(data, at, end)
        for note in _NOTE.finditer(data, at, before.start() if before else end):
            yield note.end(), False, note[1].decode(errors="replace")
        after = before and _AFTER_REPLY.search(data, before.end(), end)
        if not (before and after):
            return
        at = after.end()
        yield at, True, data[before.end() : after.start()].decode(errors="replace")


def _end(note: str, *, running: bool, replied: bool) -> LogEvent | None:
    if replied and note.startswith("Tokens: "):
        return LogEvent(kind="finished")
    if running and note.startswith("^C "):
        return LogEvent(kind="interrupted")
    if running and _FAILURE.match(note):
        return failed(note, None, cause="context_full" if note.startswith("Model ") else None)
    return None
