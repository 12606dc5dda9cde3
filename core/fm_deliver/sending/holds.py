"""What a turn that did not end well means for a queue: how long it waits, and for whom."""

import shlex
import time

from msgspec.structs import replace

from fm_deliver.delivery.exactness import resembles
from fm_deliver.journal import queues
from fm_deliver.journal.messages import Journal
from fm_deliver.journal.outbox import Outbox
from fm_deliver.journal.queues import Hold, Queue
from fm_deliver.model.config import QueueConfig
from fm_deliver.model.reasons import Reason
from fm_deliver.model.session_log import LogEvent
from fm_deliver.turns.tracker import failure_cause

_PASSING = ("rate_limit", "overloaded")
_LONGEST_BACKOFF = 1800


def hold_after(end: LogEvent, queue: Queue, limits: QueueConfig) -> Hold:
    """An idle agent whose log ends in a message was interrupted before it wrote anything."""
    when = end.time or (queue.hold.time if queue.hold else time.time())
    if end.kind != "failed":
        return _hold_after_interrupt(when)
    return Hold(
        reason=Reason.TURN_FAILED,
        time=when,
        cause=end.cause or "other",
        retry_at=retry_time(end, when, queue.retries, limits),
        detail=failure_cause(end),
    )


def _hold_after_interrupt(when: float) -> Hold:
    return Hold(reason=Reason.TURN_INTERRUPTED, time=when, detail="The turn was interrupted.")


def running_text(journal: Journal, pane: str) -> str | None:
    running = Outbox(journal).in_state("running", pane)
    return journal.get(running[-1].id).text if running else None


def is_running_task(journal: Journal, pane: str, message: str) -> bool:
    text = running_text(journal, pane)
    return bool(text and message and resembles(text, message))


def note_withdrawn(journal: Journal, pane: str, message: str) -> None:
    """For a caller that is about to send another message, after which no log would show this."""
    if is_running_task(journal, pane, message):
        with queues.editing(journal, pane) as queue:
            queue.hold = replace(_hold_after_interrupt(time.time()), prompt_dropped=True)


def hold_after_exit() -> Hold:
    now, detail = time.time(), "The agent ended during its turn."
    return Hold(reason=Reason.AGENT_GONE, time=now, retry_at=now, detail=detail)


def hold_after_clearing() -> Hold:
    now, detail = time.time(), "The agent has started a new conversation, without its task."
    return Hold(reason=Reason.TURN_INTERRUPTED, time=now, retry_at=now, detail=detail)


def retry_time(failure: LogEvent, when: float, retries: int, limits: QueueConfig) -> float | None:
    """None if it takes a person."""
    if failure.cause not in _PASSING or retries >= limits.retries:
        return None
    backoff = min(limits.backoff * 2.0**retries, max(_LONGEST_BACKOFF, limits.backoff))
    if failure.retry_at and failure.retry_at > when and not retries:
        return failure.retry_at
    return max(failure.retry_at or 0, when + backoff)


def outlook(hold: Hold, target: str) -> str:
    if hold.retry_at is None:
        resume = f"fm-deliver queue resume {shlex.quote(target)}"
        return f"The queue is stopped until the agent finishes a turn, or you run `{resume}`."
    if hold.reason is Reason.AGENT_GONE:
        return "The queue continues after a relaunch."
    return f"The queue continues at {time.strftime('%H:%M:%S', time.localtime(hold.retry_at))}."


def lift(queue: Queue) -> None:
    if hold := queue.hold:
        failed = hold.reason is Reason.TURN_FAILED
        queue.retries = 0 if queue.is_asked_to_go_on else queue.retries + failed
        queue.hold, queue.released, queue.resumed = None, hold.time, 0
