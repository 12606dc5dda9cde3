"""A task's status log, `VERB [name=value]...: note` on each line, and what it adds up to."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from fm_deliver.api.files import sync
from fm_deliver.crew.home import Home
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason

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
