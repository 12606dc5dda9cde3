"""A task's status log, the questions that it leaves open, and closing one with its answer."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from fm_deliver.crew import held, scripts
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
_KEY = r"\[key=([A-Za-z0-9._-]++)\]"
_HEAD = r"(?:[^:\[\n]++|\[at=[^\]\n]*+\]|\[)"
"""A piece of what stands before the colon. The colon of a time, as in [at=10:30], is not that."""
_DECISION = re.compile(
    rf"\n([^\S\n]*+(needs-decision|blocked|resolved|captain-held){_CORR}(?=[\[:]|\r?$)"
    rf"(?:(?!\[key=[^\]:\n]*+\]){_HEAD})*+"
    rf"(?:{_KEY}{_HEAD}*+(?::|$)|:[ \t]*+(?:{_KEY}|(?!\[key=[^\]\n]*\]))|$)(.*))",
    re.MULTILINE,
)
_HAS_NOTE = re.compile(rf"{_HEAD}*+:")
_PAUSE = re.compile(rf"paused{_CORR}{_TAG}*:")
_REPLY = "pending-reply-"
"""Such a key opens and closes only with a note that starts the same way, and has a colon."""
_APPEND_UNANNOUNCED = """while IFS= read -r line; do
  fm_wake_status_append_self_announced "$1" "$2" "$line" </dev/null || [ $? = 1 ] || exit 1
done"""
"""Its status 1 means appended, in a log that has other news for the watcher."""


class Decision(msgspec.Struct, frozen=True, kw_only=True):
    task: str
    key: str
    verb: str
    """`needs-decision` or `blocked`."""
    note: str


def decisions(task: str | None = None) -> list[Decision]:
    """List firstmate's open decisions, or those of one task: by task, then oldest first."""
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


def require_open(home: Home, task_id: str, keys: Sequence[str]) -> dict[str, str]:
    """Gives the backlog item of each key that is held there, and no longer open in the log."""
    opened = fold(home.path(task_id, ".status")) if keys else {}
    holds = {}
    for key in (key for key in keys if key not in opened):
        if (item := held.find(home, task_id, key)) is None:
            raise InputError(
                Reason.DECISION_NOT_OPEN,
                f"Task {task_id} has no open decision {key!r}, and no held one was found. "
                f"See `fm-deliver decisions {task_id}`.",
            )
        holds[key] = item
    return holds


def close(
    home: Home, task_id: str, keys: Sequence[str], text: str, holds: Mapping[str, str] | None = None
) -> None:
    """Call this only once the answer is proven or on disk. `holds` is from `require_open`."""
    log, holds = home.path(task_id, ".status"), holds or {}
    answer = _CONTROL.sub("", " ".join(text.split()))
    lines = [_resolved(task_id, key, answer) for key in dict.fromkeys(keys) if key not in holds]
    try:
        if lines and not _append_without_waking(home, log, lines):
            append(log, lines)
    except OSError as error:
        raise Error(
            Reason.DECISION_NOT_CLOSED,
            f"The answer was sent, so do not resend it, but {log} can't be written: "
            f"{error.strerror}. {''.join(f'{item} is still held. ' for item in holds.values())}"
            f"Append by hand: {' and, on its own line: '.join(lines)}",
        ) from error
    if holds:
        held.answer(home, task_id, dict.fromkeys(holds.values()), answer)


def _append_without_waking(home: Home, log: Path, lines: Sequence[str]) -> bool:
    """Through firstmate, since each of its versions has its own record of what was seen."""
    with os.fdopen(os.open(log, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
        if _ends_mid_line(file.fileno()):
            return False
        size = os.fstat(file.fileno()).st_size
    text = "".join(f"{line}\n" for line in lines)
    said = scripts.with_library(
        home, "fm-wake-lib.sh", _APPEND_UNANNOUNCED, home.state, log, stdin=text
    )
    return said is not None and log.stat().st_size > size


def _resolved(task_id: str, key: str, answer: str) -> str:
    note = "answered:"
    if key.startswith(_REPLY):
        request = f"task={task_id} {_REPLY}id={key.removeprefix(_REPLY)}"
        note = f"{_REPLY}resolved: {request} via=operator-resolve-key"
    lead = f"resolved [key={key}]: {note} "
    line = lead + answer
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
            for line, verb, tagged, leading, rest in _DECISION.findall(block):
                key = tagged or leading or "default"
                if line.endswith(UNFINISHED):
                    continue
                note = rest.lstrip() if rest or _HAS_NOTE.match(line) else line
                if key.startswith(_REPLY) and not (note.startswith(_REPLY) and ":" in note):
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
        if _ends_mid_line(file.fileno()):
            text = f"{UNFINISHED}\n{text}"
        file.write(text.encode())
        file.flush()
        sync(file.fileno())


def _ends_mid_line(descriptor: int) -> bool:
    size = os.fstat(descriptor).st_size
    return bool(size) and os.pread(descriptor, 1, size - 1) != b"\n"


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
