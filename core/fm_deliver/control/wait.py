"""Waiting for an agent to reach a state. It never writes to the pane."""

import time
from contextlib import suppress
from typing import Literal

from fm_deliver.control.follow import Follower
from fm_deliver.control.turn_log import TurnLog
from fm_deliver.delivery.calling_off import stop_if_called_off
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.delivery.journal import Journal
from fm_deliver.delivery.polling import pause
from fm_deliver.model.config import WaitConfig
from fm_deliver.model.errors import BackendError
from fm_deliver.model.reading import Until
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import ms_since
from fm_deliver.model.result import Result
from fm_deliver.model.session_log import LogEvent

_Ending = tuple[Literal["done", "failed", "deferred"], Reason, str]

LONGEST_PAUSE = 0.1
_JUST_BEFORE_SECONDS = {"idle": float("inf"), "busy": 5, "blocked": 5, "gone": 0}
"""How long before the wait the latest turn may have failed, and still end it."""
_LONGEST_CAUSE = 300


def wait(
    endpoint: Endpoint, journal: Journal, until: Until, limits: WaitConfig, spent: float = 0
) -> Result:
    """`spent` is the seconds that an earlier attempt at this wait has used."""
    started = time.monotonic() - spent
    counts_from = time.time() - spent - _JUST_BEFORE_SECONDS[until]
    follower = Follower(endpoint, journal)
    log = _log_from_now(endpoint, journal) if until == "busy" else None
    while True:
        follower.look()
        ending = _ending(follower, until, counts_from, limits.dialog)
        if not ending and log and log.has_had_a_turn():
            ending = "done", Reason.REACHED, "busy, by the log; that turn has already ended"
        if ending or time.monotonic() - started >= limits.timeout:
            break
        stop_if_called_off()
        pause(started, LONGEST_PAUSE)
    reading = follower.reading
    late = f"The agent was not {until} within {limits.timeout:g} s. Wait again, or raise --timeout."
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


def failure_cause(failure: LogEvent) -> str:
    said = " ".join(failure.text.split())[:_LONGEST_CAUSE].rstrip(".")
    return f"The agent's turn failed: {said or 'it gave no cause'}."


def _log_from_now(endpoint: Endpoint, journal: Journal) -> TurnLog | None:
    """A turn can be shorter than the pause between two looks."""
    with suppress(BackendError):  # The first look says what that means.
        return TurnLog(endpoint, endpoint.look(), journal.database.state)
    return None


def _ending(follower: Follower, until: Until, counts_from: float, dialog: float) -> _Ending | None:
    reading = follower.reading
    if reading.activity == "gone" and until != "gone":
        return "failed", reading.reason, "The agent has gone. Start or resume it."
    if reading.activity == until != "idle":
        return "done", Reason.REACHED, f"{until}, by the {reading.source}"
    failure = follower.failure()
    if failure and (until == "idle" or (failure.time or 0) >= counts_from):
        return "failed", Reason.TURN_FAILED, f"{failure_cause(failure)} Mend that, and send again."
    if until != "idle":
        return None
    if follower.is_idle() and not (follower.last and follower.last.kind == "failed"):
        return "done", Reason.REACHED, f"idle, by the {reading.source}"
    if reading.activity == "blocked" and follower.has_stood(dialog):
        return "deferred", Reason.DIALOG, "A dialog is open. `fm-deliver answer` it and wait again."
    return None
