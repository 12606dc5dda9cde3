"""The reply of an agent's last turn, whoever began it. It never writes to the pane."""

import time
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import Literal

from fm_deliver.control.pane_log import pane_log
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import ms_since
from fm_deliver.model.result import LastReply
from fm_deliver.model.session_log import LogEvent
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.turns.conversation import encodable, reading, tail
from fm_deliver.turns.tracker import Tracker, failure_cause, is_running

_Ending = tuple[Literal["done", "failed", "deferred"], Reason, str]
_BOUNDS = ("message", "finished", "interrupted")


def reply(endpoint: Endpoint) -> LastReply:
    started, looked, tracker = time.monotonic(), time.time(), Tracker(endpoint)
    tracker.look()
    log = pane_log(endpoint, tracker)
    with reading(log):
        events, _ = tail(log, log.after, _has_a_whole_turn)
    events = [event for event in events if event.kind != "refused"]
    said = list(takewhile(lambda event: event.kind not in _BOUNDS, _from_last_words(events)))
    texts = [event for event in reversed(said) if event.kind == "reply"]
    last = events[-1] if events else None
    if last and tracker.shown_end and tracker.shown_end.time == last.time:
        last = tracker.shown_end
    outcome, reason, detail = _ending(tracker, last, bool(texts), looked)
    return LastReply(
        outcome=outcome,
        reason=reason,
        target=endpoint.target,
        harness=tracker.reading.harness,
        activity=tracker.reading.activity,
        source=tracker.reading.source,
        dialog=tracker.reading.dialog,
        reply=encodable("\n\n".join(event.text for event in texts)) or None,
        time=texts[-1].time if texts else None,
        elapsed_ms=ms_since(started),
        detail=encodable(detail),
    )


def _from_last_words(events: Sequence[LogEvent]) -> list[LogEvent]:
    """Newest first, without the end of the last turn."""
    return list(dropwhile(lambda event: not is_running(event), reversed(events)))


def _has_a_whole_turn(events: Sequence[LogEvent]) -> bool:
    return any(event.kind in _BOUNDS for event in _from_last_words(events))


def _ending(tracker: Tracker, last: LogEvent | None, has_spoken: bool, looked: float) -> _Ending:
    activity = tracker.reading.activity
    if is_running(last) and activity == "blocked":
        return "deferred", Reason.DIALOG, "The agent is waiting at a dialog. Answer that first."
    if last and last.kind == "failed" and activity != "busy":
        return "failed", Reason.TURN_FAILED, failure_cause(last)
    # The log was read after the look, so it may have a turn that the screen didn't show.
    begun = last is not None and is_running(last) and (last.time or 0) >= looked
    if activity == "busy" or tracker.is_about_to_log() or begun:
        return "deferred", Reason.BUSY, "The agent is busy. Run `fm-deliver wait TARGET` first."
    if last is None:
        return "failed", Reason.NO_REPLY, "Nothing has been said in this conversation yet."
    if last.kind == "interrupted":
        return "failed", Reason.TURN_INTERRUPTED, "Its last turn was interrupted."
    if is_running(last):
        return "failed", Reason.NO_REPLY, "The session log does not show the last turn as finished."
    if not has_spoken:
        return "failed", Reason.NO_REPLY, "Its last turn ended without a reply."
    return "done", Reason.REPLIED, "The reply was read from the agent's session log."
