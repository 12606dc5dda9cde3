"""Waiting for an agent to reach a state. It never writes to the pane."""

import time
from typing import Literal, get_args

from fm_deliver.model.errors import InputError
from fm_deliver.model.obstacles import START_AN_AGENT
from fm_deliver.model.reading import Until
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import ms_since
from fm_deliver.model.request import limits
from fm_deliver.model.result import Result
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.waiting import SLOW_PACE, looks
from fm_deliver.turns.tracker import Tracker, failure_cause, failure_remedy

_Ending = tuple[Literal["done", "failed", "deferred"], Reason, str]

_GONE = f"No agent is running there. {START_AN_AGENT}"
_DIALOG = "A dialog is open. Read it with `fm-deliver state TARGET`, answer it, then wait again."
_JUST_BEFORE_SECONDS = {"idle": float("inf"), "busy": 5, "blocked": 5, "gone": 0}
"""How long before the wait the latest turn may have failed, and still end it."""


def wait(
    endpoint: Endpoint, until: Until = "idle", timeout: float | None = None, spent: float = 0
) -> Result:
    """`spent` is the seconds that an earlier attempt at this wait has used."""
    if until not in get_args(Until):
        raise InputError(Reason.BAD_ARGUMENT, "Wait until idle, busy, blocked or gone.")
    given = limits(endpoint.setup.config.wait, timeout=timeout)
    started = time.monotonic() - spent
    counts_from = time.time() - spent - _JUST_BEFORE_SECONDS[until]
    tracker = Tracker(endpoint)
    for waited in looks(SLOW_PACE):
        tracker.look()
        ending = _ending(tracker, until, counts_from, given.dialog)
        # A turn can be shorter than the pause between two looks.
        if not ending and until == "busy" and tracker.has_had_a_turn():
            ending = "done", Reason.REACHED, "The agent was busy, and has already finished."
        if ending or spent + waited >= given.timeout:
            break
    reading = tracker.reading
    late = f"The agent was not {until} within {given.timeout:g} s. Wait again."
    outcome, reason, detail = ending or ("deferred", Reason.TIMED_OUT, late)
    return Result(
        outcome=outcome,
        reason=reason,
        target=endpoint.target,
        harness=reading.harness,
        activity=reading.activity,
        source=reading.source,
        dialog=reading.dialog,
        elapsed_ms=ms_since(started),
        detail=detail,
    )


def _ending(tracker: Tracker, until: Until, counts_from: float, dialog: float) -> _Ending | None:
    reading = tracker.reading
    if reading.activity == "gone" and until != "gone":
        return "failed", reading.reason, _GONE
    if reading.activity == until != "idle":
        return "done", Reason.REACHED, f"The agent is {until}."
    failure = tracker.failure()
    if failure and (until == "idle" or (failure.time or 0) >= counts_from):
        detail = f"{failure_cause(failure)} {failure_remedy(failure)}, then send another message."
        return "failed", Reason.TURN_FAILED, detail
    if until != "idle":
        return None
    if tracker.is_idle() and not (tracker.last and tracker.last.kind == "failed"):
        return "done", Reason.REACHED, "The agent is idle."
    if reading.activity == "blocked" and tracker.has_stood(dialog):
        if reading.reason is Reason.OTHER_CONVERSATION:
            return "deferred", reading.reason, "A session list is open. Close it and wait again."
        return "deferred", Reason.DIALOG, _DIALOG
    return None
