"""The tail reading that every log of JSON lines needs."""

import json
import os
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from fm_deliver.model.session_log import LogEvent, SessionLog, ToolCall

Record = dict[str, Any]
T = TypeVar("T")

BLOCK = 64 * 1024
RECENT_BYTES = 8 * BLOCK
OPENING = 50
CLOSING = 2000
"""How many records `first_with`, and `last` and `newest`, look at."""
SETTLING_TIME = 0.25
"""Seconds within which an agent adds the records that it writes back to back."""


class _Unsettled(Exception):
    """The records that give this one its meaning may be about to come."""


def _record(line: bytes) -> Record:
    # Not msgspec, which refuses the half of a surrogate pair that JavaScript leaves in cut text.
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _lines_from(file: BinaryIO, position: int) -> Iterator[tuple[int, bytes]]:
    """Each whole line, with where it starts. Several of these may share the file."""
    while True:
        file.seek(position)
        line = file.readline()
        if not line.endswith(b"\n"):
            return
        yield position, line
        position += len(line)


def _line_start(file: BinaryIO, position: int) -> int:
    """The position after the last newline before `position`."""
    size = 1024
    while position > 0:
        start = file.seek(max(position - size, 0))
        if (found := file.read(position - start).rfind(b"\n")) >= 0:
            return start + found + 1
        position, size = start, BLOCK
    return 0


def _lines_before(file: BinaryIO, position: int) -> Iterator[tuple[int, bytes]]:
    while position > 0:
        start = file.seek(_line_start(file, position - 1))
        yield start, file.read(position - start)
        position = start


class Neighbours:
    """The records around one, nearest first, read only as far as they are asked for."""

    def __init__(self, file: BinaryIO, start: int, stop: int) -> None:
        self._file, self._start, self._stop = file, start, stop

    def earlier(self) -> Iterator[Record]:
        return filter(None, (_record(line) for _, line in _lines_before(self._file, self._start)))

    def later(self, settling: float | None = None) -> Iterator[Record]:
        """Running out of these in a log that has only just changed puts the record off.

        `settling` is how many seconds count as only just, if not the usual number.
        """
        changed = os.fstat(self._file.fileno()).st_mtime
        fresh = abs(time.time() - changed) < (SETTLING_TIME if settling is None else settling)
        yield from filter(None, (_record(line) for _, line in _lines_from(self._file, self._stop)))
        if fresh:
            raise _Unsettled


class JsonLinesLog(SessionLog):
    """A file with one JSON object to a line. `place` is its path, and a position is a byte offset.

    A file that isn't there yet is an empty conversation: agents create it at the first message.
    """

    TAIL = BLOCK

    @abstractmethod
    def events(self, record: Record, around: Neighbours) -> Iterable[LogEvent]:
        """What one record says. It may index freely: one of another shape is passed over."""

    def tool_calls(self, record: Record) -> Iterable[ToolCall]:
        """The calls that one record makes or ends. It may index as freely as `events`."""
        return ()

    def new_calls(self, record: Record, around: Neighbours) -> Iterable[ToolCall]:
        """The calls that no earlier record has. Needed only where a call is logged twice."""
        return (call for call in self.tool_calls(record) if not call.ended)

    @property
    def path(self) -> Path:
        return Path(self.place)

    def first_with(self, key: str) -> Record:
        """The first of the opening records that has `key`, or an empty one."""
        with self._open() as file:
            opening = (_record(line) for _, line in islice(_lines_from(file, 0), OPENING))
            return next((record for record in opening if key in record), {})

    def newest(self, *words: str, whole: bool = False) -> Iterator[Record]:
        """The closing records that have one of `words` anywhere in their line, newest first."""
        with self._open() as file:
            end = _line_start(file, file.seek(0, os.SEEK_END))
            for _, line in islice(_lines_before(file, end), None if whole else CLOSING):
                if any(word.encode() in line for word in words):
                    yield _record(line)

    def records_after(self, position: int) -> Iterator[Record]:
        with self._open() as file:
            yield from (_record(line) for _, line in _lines_from(file, position))

    def recent(self) -> Sequence[LogEvent]:
        return self.after(max(self.end() - RECENT_BYTES, 0))[0]

    def end(self) -> int:
        with self._open() as file:
            return _line_start(file, file.seek(0, os.SEEK_END))

    def after(self, position: int) -> tuple[Sequence[LogEvent], int]:
        return self._read_on(position, self._events_of)

    def with_calls(self, position: int) -> tuple[Sequence[LogEvent | ToolCall], int]:
        return self._read_on(position, self._events_and_calls_of)

    def last(self) -> LogEvent | None:
        with self._open() as file:
            end = _line_start(file, file.seek(0, os.SEEK_END))
            for start, line in islice(_lines_before(file, end), CLOSING):
                if found := self._events_of(file, start, line):
                    return found[-1]
        return None

    def pending_calls(self) -> Sequence[ToolCall]:
        newest: dict[str, ToolCall] = {}
        with self._open() as file:
            end = _line_start(file, file.seek(0, os.SEEK_END))
            for start, line in islice(_lines_before(file, end), CLOSING):
                if any(event.kind != "reply" for event in self._events_of(file, start, line) or ()):
                    break
                with suppress(LookupError, TypeError, ValueError, AttributeError):
                    for call in reversed(list(self.tool_calls(_record(line)))):
                        newest.setdefault(call.id, call)
        return [call for call in reversed(newest.values()) if not call.ended]

    def _open(self) -> BinaryIO:
        try:
            return self.path.open("rb")
        except FileNotFoundError:
            return Path(os.devnull).open("rb")

    def _read_on(
        self, position: int, parse: Callable[[BinaryIO, int, bytes], Sequence[T] | None]
    ) -> tuple[Sequence[T], int]:
        parsed: list[T] = []
        with self._open() as file:
            # A file that was rewritten may be shorter now.
            position = _line_start(file, min(position, file.seek(0, os.SEEK_END)))
            for start, line in _lines_from(file, position):
                if (found := parse(file, start, line)) is None:
                    break
                parsed += found
                position = start + len(line)
        return parsed, position

    def _events_and_calls_of(
        self, file: BinaryIO, start: int, line: bytes
    ) -> Sequence[LogEvent | ToolCall] | None:
        if (events := self._events_of(file, start, line)) is None:
            return None
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            around = Neighbours(file, start, start + len(line))
            return [*events, *self.new_calls(_record(line), around)]
        return events

    def _events_of(self, file: BinaryIO, start: int, line: bytes) -> list[LogEvent] | None:
        if not (record := _record(line)):
            return []
        try:
            events = self.events(record, Neighbours(file, start, start + len(line)))
            return [event for event in events if isinstance(event.text, str)]
        except _Unsettled:
            return None
        except (LookupError, TypeError, ValueError, AttributeError):
            return []
