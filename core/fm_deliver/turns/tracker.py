"""Whether an agent's turn has ended, and how: by its log and its screen together."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from fm_deliver import turns
from fm_deliver.delivery.echo import squeeze
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.errors import BackendError
from fm_deliver.model.reading import Activity, LastTurn, Reading
from fm_deliver.model.reasons import PANE_GONE, Reason
from fm_deliver.model.session_log import AgentStatus, LogEvent, SessionLog, ToolCall, Usage
from fm_deliver.places.endpoint import Endpoint, Look

if TYPE_CHECKING:
    from fm_deliver.journal.marks import Mark
    from fm_deliver.journal.sightings import Sighting

LOG_LAG_SECONDS = 5
"""How long an idle agent may take to log a message that it has taken."""
GAP_SECONDS = 1
"""How long a screen can look idle before a turn that is certain to start."""
STALLED_SECONDS = 30
"""An idle screen in which nothing moves for this long overrules a turn that the log never ended."""
_DRAWING_SECONDS = 2
"""How long an agent's status can tell of a dialog before the screen shows it."""
_HIDDEN_SECONDS = 600
"""The same, where a draft or copy mode hides the busy mark."""
_RETRY_SECONDS = 0.5
"""An agent may log a failure, and only then show that it will try again."""
_LINGERING_SECONDS = 6
"""A busy mark can outlast a failed turn by this long."""
_END_COMPARED = 40
_REMEDIES: dict[str | None, str] = {
    "login": "Log the agent in again",
    "rate_limit": "Wait for the usage limit to reset",
    "overloaded": "Wait a few minutes",
    "context_full": "Compact or clear the agent's conversation",
}
_LONGEST_CAUSE = 300


def read(endpoint: Endpoint) -> Reading:
    return Tracker(endpoint).note(endpoint.look())


def is_running(last: LogEvent | None) -> bool:
    return last is not None and last.kind in ("message", "reply")


def failure_remedy(failure: LogEvent) -> str:
    """The first half of a sentence, which the caller ends with what to repeat."""
    return _REMEDIES.get(failure.cause, "Fix the cause")


def failure_cause(failure: LogEvent) -> str:
    said = " ".join(failure.text.split())[:_LONGEST_CAUSE].rstrip(".")
    return f"The agent's turn failed: {said or 'it gave no cause'}."


def of_this_run(last: LogEvent | None, since: float) -> LogEvent | None:
    """A resumed conversation may end in a turn that an earlier run never finished."""
    return None if last and last.time is not None and last.time < since else last


def end_on_screen(log: SessionLog, last: LogEvent | None, look: Look) -> LogEvent | None:
    """How the screen says that a turn ended, which the log has left open."""
    reading, layout = look.reading, look.reading.layout
    if not (last and last.time and is_running(last) and reading.activity == "idle"):
        return None
    # Until a new message is drawn as sent, the screen still shows how the turn before it ended.
    age = time.time() - (time.monotonic() - look.time) - last.time
    if age < (0 if reading.composer == "empty" else GAP_SECONDS):
        return None
    if layout.interrupted:
        return LogEvent(kind="interrupted", time=last.time)
    return None if layout.failure is None else log.failure(layout.failure, last.time)


def with_log(
    reading: Reading,
    last: LogEvent | None,
    now: float,
    status: AgentStatus | None = None,
    still: float = 0,
) -> Reading:
    """The screen alone says `gone`, and its dialogs and its busy mark are always believed.

    `still` is for how many seconds nothing on the screen has been seen to move.
    """

    def by_log(activity: Activity, step: str) -> Reading:
        return replace(reading, activity=activity, source="log", evidence=(*reading.evidence, step))

    if reading.activity in ("blocked", "gone"):
        return reading
    if status and status.activity == "blocked":
        if now - status.since > _DRAWING_SECONDS:
            return by_log("blocked", "the agent's status says that it waits for an answer")
        undrawn = reading.activity == "idle"
        return by_log("busy", "the agent is about to show a dialog") if undrawn else reading
    if status and status.activity == "busy":
        return by_log("busy", "the agent's status says so")
    if last is None or (is_running(last) and _has_rested(status, last, now)):
        return reading
    scrolled = reading.activity == "unknown" and reading.reason is Reason.COPY_MODE
    # Behind another conversation, an ended turn may still be waiting for its subagents.
    elsewhere = reading.reason is Reason.OTHER_CONVERSATION and is_running(last)
    covered = scrolled or elsewhere
    if not (covered or reading.activity in ("idle", "busy")):
        return reading
    if not is_running(last):
        if reading.activity == "busy":
            return reading
        return by_log("idle", f"the session log's latest turn has ended: {last.kind}")
    if reading.activity != "busy":
        drafted = reading.composer == "pending"
        age = now - last.time if last.time is not None else still
        unmarked = reading.layout.shows_every_turn and not covered
        if (unmarked or (drafted and _was_put_back(reading, last))) and age > GAP_SECONDS:
            return reading
        # A draft or copy mode can hide all that moves in a turn.
        if still >= (_HIDDEN_SECONDS if covered or drafted else STALLED_SECONDS):
            return reading
        if age > _HIDDEN_SECONDS:
            return by_log("unknown", "the session log has an old turn that never ended")
    return by_log("busy", "a turn is running in the session log")


def _has_rested(status: AgentStatus | None, last: LogEvent, now: float) -> bool:
    """Whether the agent has said that it is idle, and the log has had time to say how."""
    idle = status is not None and status.activity == "idle"
    return bool(status and idle and (last.time or now) <= status.since < now - GAP_SECONDS)


def last_turn(reading: Reading, last: LogEvent | None) -> LastTurn | None:
    if last is None or reading.activity == "busy":
        return None
    if last.kind == "failed":
        return LastTurn(outcome="failed", cause=last.cause or "other", retry_at=last.retry_at)
    if last.kind == "finished" or last.kind == "interrupted":
        return LastTurn(outcome=last.kind)
    return None


def _was_put_back(reading: Reading, last: LogEvent) -> bool:
    """An early interrupt returns the prompt to the composer."""
    ending = squeeze(last.text)[-_END_COMPARED:]
    return last.kind == "message" and ending in squeeze(reading.text or "")


class Tracker:
    """Follows one run of an agent from look to look."""

    def __init__(self, endpoint: Endpoint, run: AgentRun | None = None) -> None:
        self._endpoint, self._run = endpoint, run
        self.reading = Reading(
            harness=None, composer="unknown", activity="unknown", reason=Reason.NO_COMPOSER
        )
        self.last: LogEvent | None = None
        """The newest event of this run in its log."""
        self.shown_end: LogEvent | None = None
        """The same as `last`, if it is an end that only the screen tells of."""
        self.log: SessionLog | None = None
        """That log, as it was last bound."""
        self.news: list[LogEvent] = []
        """What that log has gained since the first look."""
        self._place: tuple[str, int] | None = None
        self._usage = Usage()
        self._status: AgentStatus | None = None
        self._calls: Sequence[ToolCall] = ()
        self._drawn: str | None = None
        self._unlogged: list[Mark] = []
        self._has_log = self._saw_a_turn = False
        self._state_since = self._still_since = time.monotonic()

    def look(self) -> None:
        self._take(*self._screen())

    def note(self, look: Look) -> Reading:
        """For a caller that looks by itself."""
        self._take(look, look.reading)
        return self.reading

    def has_logged_an_end(self) -> bool:
        return not all(map(is_running, self.news))

    def has_had_a_turn(self) -> bool:
        """Whether another turn has begun since the first look, and has ended without failing."""
        kinds = [event.kind for event in self.news]
        return "message" in kinds and kinds[-1] in ("finished", "interrupted")

    def is_about_to_log(self, other_than: str | None = None) -> bool:
        """Whether it has taken a message of ours, whose turn its log has yet to show."""
        mark = next((each for each in reversed(self._unlogged) if each.id != other_than), None)
        if mark is None:
            return False
        age = time.time() - (mark.proven or mark.time)
        return mark.idle and not mark.contested and 0 <= age < LOG_LAG_SECONDS

    def has_stood(self, seconds: float) -> bool:
        return time.monotonic() - self._state_since >= seconds

    def is_idle(self, other_than: str | None = None) -> bool:
        """Idle, and not merely yet to start on a message that it has taken."""
        if self.reading.activity != "idle" or self._expects_a_turn(other_than):
            return False
        if is_running(self.last):
            # Where the screen overrules the log at once, the turn's end may be yet to be written.
            hasty = self.reading.layout.shows_every_turn
            return self.has_stood(LOG_LAG_SECONDS if hasty else GAP_SECONDS)
        if self.last and self.last.kind == "failed":
            return self.has_stood(_RETRY_SECONDS)
        return True

    def failure(self) -> LogEvent | None:
        """The failure of the latest turn, once the agent has given up."""
        if self.last is None or self.last.kind != "failed":
            return None
        if self.reading.activity == "busy":
            recent = time.time() - (self.last.time or 0) < _LINGERING_SECONDS
            given_up = recent and self.has_stood(GAP_SECONDS)
        else:
            given_up = self.has_stood(_RETRY_SECONDS)
        return self.last if given_up and not self._expects_a_turn() else None

    def _take(self, look: Look | None, reading: Reading) -> None:
        before = (self.reading.activity, self.reading.dialog, self.last)
        if look and look.capture.screen != self._drawn:
            self._drawn, self._still_since = look.capture.screen, time.monotonic()
        if look and reading.activity != "gone":
            self._read_log(look)
            if self._calls:
                reading = turns.subjects.with_call(reading, self._calls)
        still = time.monotonic() - self._still_since
        reading = with_log(reading, self.last, time.time(), self._status if look else None, still)
        self.reading = replace(
            reading,
            last_turn=None if self.is_about_to_log() else last_turn(reading, self.last),
            model=self._usage.model if self._has_log else None,
            context_tokens=self._usage.context_tokens if self._has_log else None,
        )
        self._saw_a_turn |= self.reading.activity == "busy"
        if before != (self.reading.activity, self.reading.dialog, self.last):
            self._state_since = time.monotonic()
        if before[-1] != self.last:
            self._still_since = time.monotonic()

    def _expects_a_turn(self, other_than: str | None = None) -> bool:
        if self.is_about_to_log(other_than):
            return True
        if self._has_log and all(mark.id == other_than for mark in self._unlogged):
            return False
        sent = self._endpoint.journal.latest_in(self._endpoint.key)
        if sent is None or self.has_stood(GAP_SECONDS):
            return False
        age = time.time() - sent.receipt.time - sent.receipt.elapsed_ms / 1000
        return sent.receipt.outcome == "queued" or (age < GAP_SECONDS and not self._saw_a_turn)

    def _read_log(self, look: Look) -> None:
        self.last, self._unlogged, self._has_log = None, [], False
        self._status, self._calls, self.shown_end = None, (), None
        name = look.reading.harness
        if not (name and self._endpoint.registry.harnesses[name].log.reader):
            return
        # A reader is a plugin. Whatever goes wrong in it only leaves us with the screen.
        with suppress(Exception):
            if binder := turns.binding.Binder.of(self._endpoint, look):
                self._status = binder.reader.status_of(binder.agent)
                # In this order, a message that is logged meanwhile shows in one or the other.
                unlogged = binder.settled().pending
                if log := binder.bound():
                    self._read_on(log)
                    logged = of_this_run(log.last(), binder.agent.since)
                    self.shown_end = end_on_screen(log, logged, look)
                    self.last = self.shown_end or logged
                    if look.reading.dialog:
                        with suppress(Exception):
                            self._calls = log.pending_calls()
                self._unlogged, self._has_log = unlogged, log is not None

    def _read_on(self, log: SessionLog) -> None:
        self.log = log
        if self._place and self._place[0] == log.place:
            events, position = log.after(self._place[1])
            self.news += events
        else:
            position = log.end()
        if self._place != (log.place, position):
            self._place, self._usage = (log.place, position), Usage()
            with suppress(Exception):
                self._usage = log.usage()

    def _screen(self) -> tuple[Look | None, Reading]:
        try:
            look = self._endpoint.look()
        except BackendError as error:
            if error.reason not in PANE_GONE:
                raise
            if error.reason is Reason.NO_SERVER:
                # A server that can't be reached has not taken its agents with it.
                if self._run is None or not self._run.pid:
                    raise
                if self._run.lives():
                    return None, replace(self._gone(error.reason), activity="unknown")
            return None, self._gone(Reason.AGENT_GONE)
        run, reading = self._run, look.reading
        if run and reading.activity == "gone" and run.lives():
            return None, replace(reading, activity="unknown", reason=Reason.SUSPENDED)
        # A start script that still lives has only handed over to the agent itself.
        if run and not run.may_be(look.occupant) and not run.lives():
            return None, self._gone(Reason.PANE_REPLACED)
        if look.occupant.pid or run is None:
            self._run = look.occupant
        return look, reading

    def _gone(self, reason: Reason) -> Reading:
        harness = self.reading.harness
        return Reading(
            harness=harness, composer="unknown", activity="gone", source="process", reason=reason
        )


class LogNews(NamedTuple):
    sighting: "Sighting"
    """With its place in the log moved on."""
    ends: Sequence[LogEvent] = ()
    last: LogEvent | None = None
    bound: bool = False
    undecided: bool = False
    """The latest turn has failed, and the agent may yet try again."""

    def ended_by(self, shown: LogEvent) -> "LogNews":
        """With an end that only the screen tells of. It is news once."""
        seen, when = self.sighting, shown.time or 0
        if when <= seen.accounted:
            return self._replace(last=shown)
        seen = replace(seen, accounted=when)
        return self._replace(sighting=seen, ends=[*self.ends, shown], last=shown)


def read_on(log: SessionLog, seen: "Sighting", *, busy: bool) -> LogNews:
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
