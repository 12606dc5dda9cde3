"""When a pane's stored messages may go in, by how the agent's turns end.

A task waits for the agent to be idle, and is followed until a turn has ended well. A turn that
ends otherwise puts a hold on what was stored before it. The hold is lifted by a good turn, by a
person, or by the time: then the agent is told to go on.

All of this is read from the agent's log and the journal, so any watch can take over from another.
"""

import os
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from fm_deliver.journal import events, launches, queues
from fm_deliver.journal.outbox import Outbox, Stored
from fm_deliver.journal.queues import Given, Hold, Queue
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.config import QueueConfig
from fm_deliver.model.errors import Error
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import new_id, request_for
from fm_deliver.model.session_log import LogEvent
from fm_deliver.places.locks import going_ahead, is_present, pane_lock
from fm_deliver.places.setup import Setup
from fm_deliver.sending.addressee import Away, BoundEndpoint, Here, Lost
from fm_deliver.sending.driver import Driver, recover
from fm_deliver.turns.binding import bound_log, last_log
from fm_deliver.turns.tracker import GAP_SECONDS, Tracker, failure_cause, is_running
from fm_deliver.turns.witness import Witness

GO_ON = "Please continue from where you stopped."
_GO_ON_WITH = "Your work on this task was cut short. See how far it has got, and finish it."
_PASSING = ("rate_limit", "overloaded")
_LONGEST_BACKOFF = 1800
_SLOWEST_LOG_SECONDS = 30
_RECOVERY_SECONDS = 3
_FINISHED = "The task went in, and its turn has ended well."
_CUT_SHORT = "The agent ended during its turn."


class Moved(Exception):
    """The queue has changed, by our doing or another's. It has to be read again."""


class Line(NamedTuple):
    """A pane's queue at one moment."""

    queue: Queue
    running: list[Stored]
    head: Stored | None
    paused: str | None


def read_line(setup: Setup, pane: str) -> Line:
    journal, outbox = setup.journal, Outbox(setup.journal)
    queue, running = queues.get(journal, pane), outbox.in_state("running", pane)
    return Line(queue, running, outbox.head(pane), queues.paused(journal).get(pane))


class TurnTaking:
    def __init__(self, setup: Setup, pane: str) -> None:
        self._setup, self._journal, self._pane = setup, setup.journal, pane
        self._outbox = Outbox(setup.journal)
        self._tracker: tuple[tuple[AgentRun, Given | None], Tracker] | None = None
        self.settling = False
        """The agent looks idle, and a moment more will tell how its turn has ended."""
        self.go_on_due = False
        """The agent is to be told to go on, as soon as the way is clear."""

    def wait_for(self, line: Line, found: Here | Away | Lost) -> Reason | None:
        """Why the first in line can't go now. `found` is from a look that came after `line`."""
        self.settling = self.go_on_due = False
        if not isinstance(found, Here):
            self._without_agent(line, found)
            return found.reason
        reason = self._with_agent(line, found)
        if line.paused == found.look.capture.identity:
            self.go_on_due = False
            return Reason.PAUSED
        return reason

    def confirm(self, line: Line) -> None:
        """The caller has the pane's lock, and is about to act on what it read without it."""
        if read_line(self._setup, self._pane) != line:
            raise Moved
        if is_present(self._setup.state, going_ahead(self._pane)):
            raise Error(Reason.LOCKED, "Another message goes first.")

    def giving(self, id: str, here: Here, *, task: bool = False) -> None:
        """Before the first write, so that a crash leaves no turn that nobody follows."""
        with queues.editing(self._journal, self._pane) as queue:
            queue.given = Given(id=id, time=time.time(), run=here.look.occupant)
            if task:
                queue.task, queue.hold = id, None

    def tell_to_go_on(self, line: Line, here: Here) -> bool:
        """The caller has the lock. It is a plain message, which nobody submits if we are killed."""
        endpoint, lead = BoundEndpoint(here), line.running[-1] if line.running else line.head
        assert lead and line.queue.hold
        for left in self._journal.left_in(self._pane):
            terms = replace(lead.terms, wait=_RECOVERY_SECONDS)
            recover(endpoint, left.receipt.id, terms, own=False)
        if here.look.reading.composer != "empty":
            return False
        request = request_for(self._words_to_go_on(line, here), f"go-on-{new_id()}")
        target = endpoint.target
        entry = self._journal.claim(request, pane=self._pane, target=target, asked=target)
        self.giving(request.id, here)
        terms = replace(lead.terms, wait=0, when_busy="wait", command=False)
        receipt = Driver(endpoint, entry, request.text, terms).run(time.monotonic())
        if receipt.outcome == "deferred" or receipt.reason is Reason.AGENT_GONE:
            return False
        with queues.editing(self._journal, self._pane) as queue:
            if receipt.outcome == "failed":
                detail = f"It could not be told to go on. {receipt.detail}"
                queue.resumed = 0
                self._put_hold(queue, line, replace(line.queue.hold, retry_at=None, detail=detail))
            else:
                _lift(queue)
        return True

    def _with_agent(self, line: Line, here: Here) -> Reason | None:
        queue, run, head = line.queue, here.look.occupant, line.head
        name = here.look.reading.harness
        has_reader = bool(name and here.endpoint.registry.harness(name).log.reader)
        if not (line.running or has_reader or (head and head.task)):
            return None
        # Asked before the log is read, so that an older turn's end is never taken for this one's.
        unlogged = queue.given is not None and Witness(self._setup, queue.given.id).is_expected()
        tracker = self._tracker_for(here, queue.given)
        tracker.note(here.look)
        last = tracker.last
        if line.running and last is None and queue.given and not queue.given.run.may_be(run):
            self._after_its_end(line)
            self._unless_forgotten(line, here)
        if tracker.reading.activity == "blocked" and (failure := tracker.failure()):
            self._stopped(line, failure, here)
            return Reason.DIALOG
        if not tracker.is_idle():
            self.settling = tracker.reading.activity == "idle"
            return Reason.BUSY if self._waits_for_turn(line, last) else None
        if line.running and queue.hold is None and queue.given:
            patience = _SLOWEST_LOG_SECONDS if unlogged else 0 if last else GAP_SECONDS
            self.settling = not tracker.has_stood(patience)
            # Without a log, a draft may hide the busy mark.
            if self.settling or not (last or tracker.reading.composer == "empty"):
                return Reason.BUSY
        if last and last.kind in ("failed", "interrupted", "message"):
            self._stopped(line, last, here)
        elif (line.running and not queue.hold) or (queue.hold and last and last.kind != "refused"):
            self._ended_well(line, "log" if last else "screen")
        return self._held_by(line)

    def _tracker_for(self, here: Here, given: Given | None) -> Tracker:
        key = here.look.occupant, given
        if self._tracker is None or self._tracker[0] != key:
            self._tracker = key, Tracker(here.endpoint)
        return self._tracker[1]

    def _waits_for_turn(self, line: Line, last: LogEvent | None) -> bool:
        """A plain message may join a turn, unless it was stored before that and it could fail."""
        head, given = line.head, line.queue.given
        if line.running or head is None or head.task:
            return True
        if head.terms.when_busy == "force" and not line.queue.hold:
            return False
        stored = self._stored_at(head)
        failing = last is not None and last.kind == "failed" and stored < (last.time or 0)
        behind = given is not None and given.id != head.id and stored < given.time
        return failing or behind or self._blocks(line, line.queue.hold)

    def _held_by(self, line: Line) -> Reason | None:
        queue, hold = line.queue, line.queue.hold
        if hold is None:
            return None
        if line.head and not self._blocks(line, hold):
            return None
        asked = queue.resumed >= hold.time
        if not (asked or (hold.retry_at and hold.retry_at <= time.time())):
            return hold.reason
        cancelled = queue.task is not None and not line.running
        if line.running or (hold.reason is Reason.TURN_FAILED and not cancelled):
            self.go_on_due = True
            return hold.reason
        with self._changing(line) as changed:
            _lift(changed)
        raise Moved

    def _blocks(self, line: Line, hold: Hold | None) -> bool:
        head = line.head
        if hold is None or head is None:
            return False
        if head.task and line.running:
            return True
        spared = hold.reason is Reason.TURN_INTERRUPTED and not head.task
        return self._stored_at(head) < hold.time and not spared

    def _stopped(self, line: Line, end: LogEvent, here: Here | None) -> None:
        """An idle agent whose log ends in a message was interrupted before it wrote anything."""
        queue = line.queue
        when = end.time or (queue.hold.time if queue.hold else time.time())
        if end.kind == "failed":
            cause, detail = end.cause or "other", failure_cause(end)
            retry_at = retry_time(end, when, queue.retries, self._setup.config.queue)
            hold = Hold(
                reason=Reason.TURN_FAILED, time=when, cause=cause, retry_at=retry_at, detail=detail
            )
        else:
            detail, dropped = "The turn was interrupted.", end.kind == "message"
            hold = Hold(
                reason=Reason.TURN_INTERRUPTED, time=when, detail=detail, prompt_dropped=dropped
            )
        known = queue.hold is not None and queue.hold.time == when
        if known or not (line.running or (when > queue.released and self._blocks(line, hold))):
            return
        if here and here.look.reading.activity == "blocked":
            # One of a limit dialog's choices may cost money.
            hold = replace(hold, detail=f"{detail} A dialog is open, and is left to you.")
        with self._changing(line) as changed:
            self._put_hold(changed, line, hold, stuck=bool(here and here.look.reading.dialog))
        raise Moved

    def _ended_well(self, line: Line, source: str) -> None:
        with self._changing(line) as queue:
            for task in line.running:
                self._record(task, "task_finished", Reason.TASK_FINISHED, _FINISHED, source=source)
                self._outbox.complete(task.id, _FINISHED)
            queue.task = queue.hold = None
            queue.retries = queue.revivals = 0
        self._journal.database.scrub()
        raise Moved

    def _without_agent(self, line: Line, found: Away | Lost) -> None:
        ended = isinstance(found, Lost) or found.reason in (Reason.AGENT_GONE, Reason.PANE_REPLACED)
        if line.running and ended:
            self._after_its_end(line)
            if isinstance(found, Lost):
                self._set_aside(line, found.reason, "Its pane has closed.")

    def _after_its_end(self, line: Line) -> None:
        """See what the log of an agent that has ended says of the task that it had."""
        queue, task = line.queue, line.running[-1]
        if queue.hold and queue.hold.reason is not Reason.AGENT_GONE:
            return
        witness, entry = Witness(self._setup, task.id), self._journal.get(task.id)
        if queue.hold is None and queue.origin and witness.is_marked():
            harness = self._setup.registry.harness(str(entry.receipt.harness))
            cwd, env = queue.origin.profile.cwd, {**os.environ, **queue.origin.env}
            last_log(harness, entry.occupant, cwd, env, self._setup.state)  # It seeks the task too.
            if witness.is_missing():
                with self._changing(line) as changed:
                    self._outbox.take_back(task.id, untaken=True)
                    changed.task = None
                raise Moved
        # An agent's server may finish the turn after the program in the pane has gone.
        last = witness.last()
        if last and last.kind == "finished":
            self._ended_well(line, "log")
        if queue.hold is None:
            if last and not is_running(last):
                self._stopped(line, last, None)
            now = time.time()
            hold = Hold(reason=Reason.AGENT_GONE, time=now, retry_at=now, detail=_CUT_SHORT)
            with self._changing(line) as changed:
                self._put_hold(changed, line, hold)
            raise Moved

    def _unless_forgotten(self, line: Line, here: Here) -> None:
        """Only a person may have a task given a second time."""
        hold = line.queue.hold
        asked = hold is not None and line.queue.resumed >= hold.time
        if hold and hold.retry_at and not (asked or self._remembers(line.running[-1], here)):
            self._set_aside(line, Reason.PANE_REPLACED, "The new agent has another conversation.")

    def _remembers(self, task: Stored, here: Here) -> bool:
        found, log = Witness(self._setup, task.id).find(), bound_log(here.endpoint, here.look)
        if found and log and found[0].session == log.session:
            return True
        run, now = self._journal.get(task.id).occupant, here.look.occupant
        if run.may_be(now):
            return not (found and log)
        return launches.successor(self._journal, self._pane, run, resumed=True) == now

    def _words_to_go_on(self, line: Line, here: Here) -> str:
        if not line.running:
            return GO_ON
        task, hold = line.running[-1], line.queue.hold
        text = self._journal.get(task.id).text or ""
        if hold and hold.prompt_dropped:
            return text
        return GO_ON if self._remembers(task, here) else f"{_GO_ON_WITH}\n\n{text}"

    def _set_aside(self, line: Line, reason: Reason, why: str) -> None:
        with self._changing(line) as queue:
            for task in line.running:
                detail = (
                    f"The task was not finished. {why} `fm-deliver queue list` has its text, "
                    f"until you run `fm-deliver cancel {shlex.quote(task.id)}`."
                )
                self._outbox.note_turn(task.id, reason, detail)
                self._outbox.mark_reported(task.id)
                self._record(task, "message_failed", reason, detail, needs_person=True)
            queue.task = queue.hold = None
        raise Moved

    def _put_hold(self, queue: Queue, line: Line, hold: Hold, *, stuck: bool = False) -> None:
        queue.hold, lead = hold, line.running[-1] if line.running else line.head
        assert lead
        if hold.retry_at is None:
            target = shlex.quote(self._journal.get(lead.id).receipt.target)
            then = f"The queue waits for a good turn, or for `fm-deliver queue resume {target}`."
        elif hold.reason is Reason.AGENT_GONE:
            then = "The queue goes on after a relaunch."
        else:
            then = (
                f"The queue goes on at {time.strftime('%H:%M:%S', time.localtime(hold.retry_at))}."
            )
        detail = f"{hold.detail} {then}"
        for task in line.running:
            self._outbox.note_turn(task.id, hold.reason, detail)
        if hold.reason is not Reason.AGENT_GONE:  # Whoever may revive the agent reports that.
            needs_person = stuck or hold.retry_at is None
            data = {"cause": hold.cause, "retry_at": hold.retry_at}
            self._record(lead, "queue_held", hold.reason, detail, needs_person=needs_person, **data)

    def _record(
        self,
        about: Stored,
        kind: str,
        reason: Reason,
        detail: str,
        needs_person: bool = False,
        **data: object,
    ) -> None:
        event = Event(
            kind=kind,
            target=self._pane,
            name=launches.name_in(self._journal, self._pane, about.addressee.run),
            harness=about.addressee.harness,
            id=about.id,
            reason=reason,
            detail=detail,
            needs_person=needs_person,
            data=data,
        )
        events.record(self._journal.database, event)

    @contextmanager
    def _changing(self, line: Line) -> Iterator[Queue]:
        with pane_lock(self._pane, 0), queues.editing(self._journal, self._pane) as queue:
            if read_line(self._setup, self._pane) != line:
                raise Moved
            yield queue

    def _stored_at(self, stored: Stored) -> float:
        return self._journal.get(stored.id).receipt.time


def retry_time(failure: LogEvent, when: float, retries: int, limits: QueueConfig) -> float | None:
    """None if it takes a person."""
    if failure.cause not in _PASSING or retries >= limits.retries:
        return None
    backoff = min(limits.backoff * 2.0**retries, max(_LONGEST_BACKOFF, limits.backoff))
    if failure.retry_at and failure.retry_at > when and not retries:
        return failure.retry_at
    return max(failure.retry_at or 0, when + backoff)


def _lift(queue: Queue) -> None:
    if hold := queue.hold:
        asked = queue.resumed >= hold.time
        queue.retries = 0 if asked else queue.retries + (hold.reason is Reason.TURN_FAILED)
        queue.hold, queue.released, queue.resumed = None, hold.time, 0
