"""From what was known of an agent and what shows now, to events. No I/O."""

import hashlib

from msgspec.structs import asdict, replace

from fm_deliver.control.wait import failure_cause
from fm_deliver.delivery.sightings import Sighting
from fm_deliver.delivery.turn import is_running
from fm_deliver.fleet.turn_ends import LogNews
from fm_deliver.model.config import WatchConfig
from fm_deliver.model.event import Event
from fm_deliver.model.reading import Reading
from fm_deliver.model.session_log import LogEvent

_GAP_SECONDS = 0.8
"""A screen can look idle for a moment between two parts of a turn."""
_STALLED_SECONDS = 3
"""An idle screen that stands still for this long overrules a turn that the log never ended."""


def notice(
    news: LogNews, reading: Reading, now: float, *, stirred: bool, unbroken: bool
) -> tuple[Sighting, list[Event]]:
    """`stirred`: the conversation or the draft changed. `unbroken`: the last look was just now."""
    seen, activity = news.sighting, reading.activity
    events = [turn_end(end) for end in news.ends]
    if activity != seen.activity or news.ends:
        seen = replace(seen, activity=activity, since=now, noticed=now, overdue=0)
    elif stirred and activity != "busy":
        seen = replace(seen, noticed=now, overdue=0)
    if not unbroken:
        seen = replace(seen, since=None)

    stood = now - seen.noticed >= (_STALLED_SECONDS if news.bound else _GAP_SECONDS)
    if news.bound and not is_running(news.last):
        seen = replace(seen, turn_open=False)
    elif activity == "busy":
        seen = replace(seen, turn_open=True)
    elif activity == "idle" and seen.turn_open and stood:
        seen = replace(seen, turn_open=False, accounted=now)
        detail = "The turn has ended. Only the screen says so, and not how."
        events.append(Event(kind="turn_finished", detail=detail, data={"source": "screen"}))

    if activity != "unknown":
        dialog = _digest(reading) if activity == "blocked" else None
        if dialog and dialog != seen.dialog:
            events.append(_dialog_opened(reading))
        seen = replace(seen, dialog=dialog)
    return seen, events


def turn_end(end: LogEvent) -> Event:
    details = {"finished": "The turn has finished.", "interrupted": "The turn was interrupted."}
    detail = failure_cause(end) if end.kind == "failed" else details[end.kind]
    return Event(kind=f"turn_{end.kind}", detail=detail, data={"source": "log"})


def too_long(seen: Sighting, limits: WatchConfig, now: float) -> Event | None:
    """Due at the limit, and again each time that the wait has doubled."""
    word, limit = ("busy", limits.busy) if seen.activity == "busy" else ("quiet", limits.quiet)
    seconds = now - seen.noticed
    due = 2 * (seen.reported - seen.noticed) if seen.overdue else limit
    if not limit or seconds < max(due, limit):
        return None
    return Event(
        kind=f"{word}_too_long",
        detail=f"The agent has been {word} for {seconds:.0f} s. `fm-deliver peek` shows its pane.",
        data={"activity": seen.activity, "seconds": round(seconds), "count": seen.overdue + 1},
    )


def _digest(reading: Reading) -> str:
    """Letters and digits alone, so that a resize, a blink or a moved selection is no new dialog."""
    dialog = reading.dialog
    parts = (dialog.kind, dialog.question, *reading.layout.dialog_text) if dialog else ()
    return hashlib.sha256("".join(filter(str.isalnum, "".join(parts))).encode()).hexdigest()[:16]


def _dialog_opened(reading: Reading) -> Event:
    event = Event(kind="dialog_opened", detail="A dialog waits for an answer.")
    if dialog := reading.dialog:
        data = {"dialog": {**asdict(dialog), "choices": [*dialog.choices]}}
        detail = f"{event.detail} It asks: {dialog.question}" if dialog.question else event.detail
        return replace(event, detail=detail, data=data)
    return event
