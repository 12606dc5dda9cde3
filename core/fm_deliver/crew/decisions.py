"""A task's status log, the questions that it leaves open, and closing one with its answer."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from fm_deliver.crew.home import Home
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.files import sync

_LONGEST_LINE = 220
_CUT = " [truncated]"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
UNFINISHED = " [unfinished line]"
"""Ends a half-written line that we had to append after, so that it still counts for nothing."""
_LONGEST_NOTE = 16_000
_BLOCK = 1 << 16
_CORR = r"(?:[ \t]+corr=[0-9a-fA-F]{16})*[ \t]*"
_TAG = r"(?:\[[^\]\n]*\][ \t]*)"
_KEY = r"\[key=([A-Za-z0-9._-]+)\]"
_DECISION = re.compile(
    rf"\n[ \t]*(needs-decision|blocked|resolved|captain-held){_CORR}(?:(?!\[key=){_TAG})*"
    rf"(?:{_KEY}[ \t]*{_TAG}*:|:[ \t]*+(?:{_KEY}|(?!\[key=[^\]\n]*\])))[ \t]*(.*)"
)
_PAUSE = re.compile(rf"paused{_CORR}{_TAG}*:")
_REPLY_NOTE = re.compile(r"pending-reply-[^:]*:|answered:|tracked by ")


class Decision(msgspec.Struct, frozen=True, kw_only=True):
    task: str
    key: str
    verb: str
    """`needs-decision` or `blocked`."""
    note: str


def decisions(task: str | None = None) -> list[Decision]:
    """What is open in the firstmate home, or for one task: by task, then oldest first."""
    home = Home.from_env()
    if home is None or not os.path.isdir(home.state):
        raise InputError(
            Reason.BAD_ARGUMENT,
            "There is no firstmate home. Set FM_HOME to the folder that holds state/.",
        )
    if task is None:
        task_ids = sorted(log.stem for log in home.state.glob("[!.]*.status"))
    else:
        task_ids = [_known(home, task)]
    return [
        Decision(task=task_id, key=key, verb=verb, note=note)
        for task_id in task_ids
        for key, (verb, note) in fold(home.state / f"{task_id}.status").items()
    ]


def require_open(home: Home, task_id: str, keys: Sequence[str]) -> None:
    if not keys:
        return
    opened = fold(home.path(task_id, ".status"))
    for key in keys:
        if key not in opened:
            raise InputError(
                Reason.DECISION_NOT_OPEN,
                f"Task {task_id} has no open decision {key!r}. "
                f"See `fm-deliver decisions {task_id}`.",
            )


def close(home: Home, task_id: str, keys: Sequence[str], text: str) -> None:
    """Call this only once the answer is proven or on disk."""
    if not keys:
        return
    log = home.path(task_id, ".status")
    lines = [_resolved(key, text) for key in dict.fromkeys(keys)]
    try:
        append(log, lines)
    except OSError as error:
        raise Error(
            Reason.DECISION_NOT_CLOSED,
            f"The answer was sent, so do not resend it, but {log} can't be written: "
            f"{error.strerror}. Append by hand: {' and, on its own line: '.join(lines)}",
        ) from error


def _resolved(key: str, text: str) -> str:
    lead = f"resolved [key={key}]: answered: "
    line = lead + _CONTROL.sub("", " ".join(text.split()))
    if line.endswith(UNFINISHED[1:]):
        line += "."
    if len(line) <= _LONGEST_LINE:
        return line
    # A cut that reached the key would close nothing.
    return line[: max(_LONGEST_LINE - len(_CUT), len(lead))] + _CUT


def _known(home: Home, name: str) -> str:
    for task_id in (name, name.removeprefix("fm-")):
        if any(home.path(task_id, suffix).exists() for suffix in (".meta", ".status")):
            return task_id
    raise InputError(
        Reason.BAD_TARGET, f"{home.state} has no task {name!r}. See `fm-deliver list`."
    )


def fold(log: Path) -> dict[str, tuple[str, str]]:
    """Each open key's verb and note, oldest first. A missing log has none, nor has a link."""
    opened: dict[str, tuple[str, str]] = {}
    try:
        if log.is_symlink():
            return {}
        for block in _whole_lines(log):
            for verb, tagged, leading, note in _DECISION.findall(block):
                key = tagged or leading or "default"
                if note.endswith(UNFINISHED[1:]):
                    continue
                if key.startswith("pending-reply-") and not _REPLY_NOTE.match(note):
                    continue
                opened.pop(key, None)
                if verb in {"needs-decision", "blocked"}:
                    opened[key] = (verb, note[:_LONGEST_NOTE])
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise Error(
            Reason.BAD_FILE, f"Can't read {log}: {error.strerror}. Check that file."
        ) from error
    return {key: (verb, note.rstrip()) for key, (verb, note) in opened.items()}


def is_paused(home: Home, task_id: str) -> bool:
    """Whether the last whole line declares a pause. A log that can't be read declares none."""
    try:
        with home.path(task_id, ".status").open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - _BLOCK))
            tail = file.read(_BLOCK).decode("utf-8-sig", "replace")
    except OSError:
        return False
    for line in reversed(tail.split("\n")[1 if start else 0 : -1]):
        if line.strip() and not line.endswith(UNFINISHED):
            return bool(_PAUSE.match(line.lstrip()))
    return False


def append(log: Path, lines: Sequence[str]) -> None:
    """One write, so that no other writer's line lands inside ours. Raises `OSError`."""
    text = "".join(f"{line}\n" for line in lines)
    with os.fdopen(os.open(log, os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW), "ab") as file:
        size = os.fstat(file.fileno()).st_size
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            text = f"{UNFINISHED}\n{text}"
        file.write(text.encode())
        file.flush()
        sync(file.fileno())


def _whole_lines(log: Path) -> Iterator[str]:
    """Runs of finished lines, each line led by a newline. A very long one loses its middle."""
    rest = "\n"
    with log.open(encoding="utf-8-sig", errors="replace", newline="\n") as file:
        while block := file.read(_BLOCK):
            text = rest + block
            end = text.rindex("\n")
            yield text[:end]
            rest = text[end:]
            if len(rest) > 2 * _BLOCK:
                rest = rest[:_BLOCK] + rest[-len(UNFINISHED) :]
