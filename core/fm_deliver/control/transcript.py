"""An agent's conversation as rows, and what it gains. It never writes to the pane."""

import time
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from fm_deliver.control.pane_log import pane_log
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import TranscriptRow
from fm_deliver.model.session_log import LogEvent, SessionLog, ToolCall
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.waiting import looks
from fm_deliver.turns.binding import reader_of
from fm_deliver.turns.conversation import Bookmark, Page, encodable, reading, tail
from fm_deliver.turns.tracker import Tracker

_PACE = 0.25
_QUIET_SECONDS = 30
"""Then an empty page is given, so that no request to a host lasts for ever."""


def transcript(endpoint: Endpoint, last: int | None = None) -> list[TranscriptRow]:
    _check(last)
    tracker = Tracker(endpoint)
    tracker.look()
    return _newest(pane_log(endpoint, tracker), last)[0]


def first_page(endpoint: Endpoint, last: int | None = None) -> Page:
    """An agent that keeps a log may not have begun it yet."""
    _check(last)
    tracker, look, now = Tracker(endpoint), endpoint.look(), time.time()
    bookmark = Bookmark(harness=tracker.note(look).harness or "", run=look.occupant)
    try:
        log = pane_log(endpoint, tracker)
    except Error as error:
        if error.reason is not Reason.NO_LOG or not look.occupant.pid:
            raise
        if not endpoint.registry.harness(bookmark.harness).log.reader:
            raise
        return Page(rows=[], bookmark=replace(bookmark, since=0 if last is None else now))
    rows, position = _newest(log, last)
    if tracker.reading.activity == "gone":
        return Page(rows=rows, bookmark=None)
    bookmark = replace(bookmark, place=log.place, position=position, since=now)
    return Page(rows=rows, bookmark=bookmark)


def next_page(endpoint: Endpoint, bookmark: Bookmark | dict[str, Any]) -> Page:
    """Waits until there are new rows."""
    mark = msgspec.convert(bookmark, Bookmark)
    tracker = Tracker(endpoint, mark.run)
    reader = reader_of(endpoint.registry.harness(mark.harness))
    for waited in looks(_PACE):
        # The log is read second, so it has the last words of an agent that has gone.
        tracker.look()
        rows: list[TranscriptRow] = []
        if reader and mark.place:
            with reading(log := reader(mark.place)):
                said, position = log.with_calls(mark.position)
            rows, mark = rows_of(said), replace(mark, position=position)
        if tracker.log and tracker.log.place != mark.place:
            moved, position = _later_than(tracker.log, _latest(rows, mark.since))
            rows, mark = rows + moved, replace(mark, place=tracker.log.place, position=position)
        if tracker.reading.activity == "gone":
            return Page(rows=rows, bookmark=None)
        if rows or waited >= _QUIET_SECONDS:
            break
    return Page(rows=rows, bookmark=replace(mark, since=_latest(rows, mark.since)))


def rows_of(said: Sequence[LogEvent | ToolCall]) -> list[TranscriptRow]:
    rows = []
    for each in said:
        text = encodable(str(each.text))
        if isinstance(each, ToolCall):
            tool = encodable(str(each.name))
            rows.append(TranscriptRow(role="tool", text=text, time=each.time, tool=tool))
        elif each.kind == "message":
            rows.append(TranscriptRow(role="user", text=text, time=each.time))
        elif each.kind == "reply":
            rows.append(TranscriptRow(role="assistant", text=text, time=each.time))
    return rows


def _check(last: int | None) -> None:
    if last is not None and not (type(last) is int and last >= 0):
        raise InputError(Reason.BAD_ARGUMENT, "`last` is a number of rows, 0 or more.")


def _newest(log: SessionLog, last: int | None) -> tuple[list[TranscriptRow], int]:
    with reading(log):
        if last is None:
            said, position = log.with_calls(0)
            return rows_of(said), position
        said, position = tail(log, log.with_calls, lambda said: len(rows_of(said)) >= last)
    return rows_of(said)[-last:] if last else [], position


def _later_than(log: SessionLog, since: float) -> tuple[list[TranscriptRow], int]:
    def is_old(said: LogEvent | ToolCall) -> bool:
        return said.time is not None and said.time <= since

    with reading(log):
        said, position = tail(log, log.with_calls, lambda said: any(map(is_old, said)))
    return rows_of([each for each in said if not is_old(each)]), position


def _latest(rows: Sequence[TranscriptRow], since: float) -> float:
    return max([since, *(row.time or 0 for row in rows)])
