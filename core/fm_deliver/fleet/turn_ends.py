"""The ends of turns that an agent's log has gained since `watch` last read it."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from fm_deliver.delivery.sightings import Sighting
from fm_deliver.delivery.turn import is_running
from fm_deliver.model.session_log import LogEvent, SessionLog

_RETRY_SECONDS = 0.5
"""An agent may log a failure, and only then show that it will try again."""


class LogNews(NamedTuple):
    sighting: Sighting
    """With its place in the log moved on."""
    ends: Sequence[LogEvent] = ()
    last: LogEvent | None = None
    bound: bool = False
    undecided: bool = False
    """The latest turn has failed, and the agent may yet try again."""


def read_on(log: SessionLog, seen: Sighting, *, busy: bool) -> LogNews:
    """Raises whatever the reader raises."""
    end, last = log.end(), log.last()
    if log.place != seen.log:
        old = last is not None and (last.time or 0) <= seen.accounted
        seen = replace(seen, log=log.place, position=end if old else 0, handled=0)
    events, position = log.after(seen.position)
    newest = events[-1] if events else None
    undecided = newest is not None and newest.kind == "failed" and (busy or _is_fresh(newest))
    decided = len(events) - undecided
    ends = [
        event
        for index, event in enumerate(events[:decided])
        if index >= seen.handled
        and not is_running(event)
        and event.kind != "refused"
        and not _was_retried(event, events[index + 1 : index + 2])
        and (event.time is None or event.time >= seen.accounted)
    ]
    seen = replace(
        seen,
        position=seen.position if undecided else position,
        handled=decided if undecided else 0,
        accounted=max([seen.accounted, *(event.time or 0 for event in ends)]),
    )
    return LogNews(seen, ends, newest or last, bound=True, undecided=undecided)


def _is_fresh(event: LogEvent) -> bool:
    return 0 <= time.time() - (event.time or 0) < _RETRY_SECONDS


def _was_retried(event: LogEvent, following: Sequence[LogEvent]) -> bool:
    return event.kind == "failed" and any(
        each.kind not in ("message", "refused") for each in following
    )
