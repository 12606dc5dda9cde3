"""Where logs stood before a paste, and what came of it: small files that hold no message text."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from fm_deliver.delivery.echo import squeeze
from fm_deliver.model.capture import AgentRun, Process
from fm_deliver.model.request import digest_of
from fm_deliver.model.session_log import LogEvent

_Stored = TypeVar("_Stored")
_FORGOTTEN_AFTER_SECONDS = 86400


class Mark(msgspec.Struct, kw_only=True):
    """One message on its way into a log."""

    id: str
    digest: str
    time: float
    """Just before the paste, in seconds since the epoch."""
    positions: dict[str, int]
    """By place. The message is not in what precedes them."""
    idle: bool = True
    expected: str | None = None
    """The log that was bound at the time."""
    contested: bool = False
    """The same text was on its way to another agent, so it can't show whose log is whose."""
    second: bool = False
    """A neighbour took the same text just before, and may not have logged it yet."""
    until: float | None = None
    """When a neighbour was given the same text, after this agent had taken it."""
    proven: float | None = None
    """When the delivery was proven."""
    place: str | None = None
    """The log in which it has been found."""

    def is_after(self, event: LogEvent, place: str) -> bool:
        # A log that we had not seen may be an old one. Some give the time in whole seconds.
        return not self.positions.get(place) and (event.time or self.time) < self.time - 1

    def fits(self, event: LogEvent, place: str) -> bool:
        old = self.is_after(event, place)
        if self.second and (event.time is None or event.time < self.time):
            return False
        if self.until and (event.time is None or event.time >= self.until):
            return False
        return event.kind == "message" and not old and fingerprint(event.text) == self.digest


class RunRecord(msgspec.Struct, kw_only=True):
    run: AgentRun
    processes: tuple[Process, ...]
    since: float = 0
    """When the run started."""
    place: str | None = None
    final: bool = False
    """The run was seen to end in `place`, so no later log can be its."""
    others: dict[str, int] = {}
    """Where the directory's other logs ended when `place` last got a message of ours."""
    pending: list[Mark] = []


class Pin(msgspec.Struct, kw_only=True):
    """Finds a mark by its message's id, even after the agent has gone."""

    harness: str
    cwd: str
    run: AgentRun
    mark: Mark


class Records:
    """The runs of one harness in one directory. Writers hold the lock called `name`."""

    def __init__(self, state: Path, harness: str, cwd: str) -> None:
        self.name = f"the logs of {harness} in {cwd!r}"
        self._folder = state / "logs" / "runs" / _file_name(self.name)

    def get(self, run: AgentRun) -> RunRecord | None:
        return _load(self._path(run), RunRecord)

    def save(self, record: RunRecord) -> None:
        _save(self._path(record.run), record)

    def beside(self, run: AgentRun) -> Iterator[RunRecord]:
        for path in self._folder.glob("*.json"):
            if path == self._path(run) or not (record := _load(path, RunRecord)):
                continue
            if time.time() - path.stat().st_mtime < _FORGOTTEN_AFTER_SECONDS or record.run.lives():
                yield record
            else:
                path.unlink(missing_ok=True)

    def _path(self, run: AgentRun) -> Path:
        return self._folder / f"{_file_name(f'{run.pid} {run.started}')}.json"


class Pins:
    def __init__(self, state: Path) -> None:
        self._folder = state / "logs" / "messages"

    def get(self, id: str) -> Pin | None:
        return _load(self._path(id), Pin)

    def save(self, pin: Pin) -> None:
        _save(self._path(pin.mark.id), pin)

    def update(self, mark: Mark) -> None:
        if pin := self.get(mark.id):
            self.save(msgspec.structs.replace(pin, mark=mark))

    def drop(self, id: str) -> None:
        self._path(id).unlink(missing_ok=True)

    def _path(self, id: str) -> Path:
        return self._folder / f"{_file_name(id)}.json"


def fingerprint(text: str) -> str:
    """The same for a message and for the agent's trimmed copy of it."""
    return digest_of(squeeze(text))


def _file_name(key: str) -> str:
    return digest_of(key)[:32]


def _load(path: Path, kind: type[_Stored]) -> _Stored | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=kind)
    return None


def _save(path: Path, value: msgspec.Struct) -> None:
    if not path.parent.is_dir():
        path.parent.parent.parent.mkdir(mode=0o700, exist_ok=True)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
    draft.write_bytes(msgspec.json.encode(value))
    draft.replace(path)
