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

from msgspec.structs import replace

from fm_deliver.journal import launches, queues
from fm_deliver.journal.outbox import Outbox, Stored
from fm_deliver.journal.queues import Given, Hold, Line, Queue, read_line
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import new_id, request_for
from fm_deliver.model.session_log import LogEvent
from fm_deliver.places.locks import going_ahead, is_present, pane_lock
from fm_deliver.places.setup import Setup
from fm_deliver.sending.addressee import Away, BoundEndpoint, Here, Lost
from fm_deliver.sending.driver import Driver, recover
from fm_deliver.sending.holds import (
    hold_after,
    hold_after_clearing,
    hold_after_exit,
    is_running_task,
    lift,
    outlook,
)
from fm_deliver.sending.past_draft import DraftWatch
from fm_deliver.turns.binding import bound_log, last_log
from fm_deliver.turns.tracker import GAP_SECONDS, Tracker, is_running
from fm_deliver.turns.witness import Witness

GO_ON = "Please continue from where you stopped."
_GO_ON_WITH = "Your work on this task was cut short. See how far it has got, and finish it."
_SLOWEST_LOG_SECONDS = 30
_RECOVERY_SECONDS = 3
_FINISHED = "The task was delivered, and the agent finished its turn."


class Moved(Exception):
    """The queue has changed, by our doing or another's. It has to be read again."""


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
        if read_line(self._journal, self._pane) != line:
            raise Moved
        if is_present(self._setup.state, going_ahead(self._pane)):
            raise Error(Reason.LOCKED, "Another message goes first.")

    def giving(self, id: str, here: Here, *, task: bool = False, bare: bool = False) -> None:
        """Before the first write, so that a crash leaves no turn that nobody follows."""
        with queues.editing(self._journal, self._pane) as queue:
            queue.given = Given(id=id, time=time.time(), run=here.look.occupant, bare=bare)
            if task:
                queue.task, queue.hold = id, None

    def tell_to_go_on(self, line: Line, here: Here, passable: DraftWatch | None) -> bool:
        """The caller has the lock. It is a plain message, which nobody submits if we are killed."""
        endpoint, lead = BoundEndpoint(here), line.lead
        assert lead and line.queue.hold
        for left in self._journal.left_in(self._pane):
            terms = replace(lead.terms, wait=_RECOVERY_SECONDS)
            recover(endpoint, left.receipt.id, terms, own=False)
        if here.look.reading.composer != "empty" and not passable:
            return False
        request = request_for(self._words_to_go_on(line, here), f"go-on-{new_id()}")
        target = endpoint.target
        entry = self._journal.claim(request, pane=self._pane, target=target, asked=target)
        self.giving(request.id, here, bare=request.text == GO_ON)
        terms = replace(lead.terms, wait=0, when_busy="wait", command=False)
        receipt = Driver(endpoint, entry, request.text, terms, passable).run(time.monotonic())
        if receipt.outcome == "deferred" or receipt.reason is Reason.AGENT_GONE:
            return False
        with queues.editing(self._journal, self._pane) as queue:
            if receipt.outcome == "failed":
                detail = f"The agent could not be told to continue. {receipt.detail}"
                queue.resumed = 0
                self._put_hold(queue, line, replace(line.queue.hold, retry_at=None, detail=detail))
            else:
                lift(queue)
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
        if line.running and queue.given and not queue.given.run.may_be(run):
            self._after_its_end(line)
            if not self._remembers(line.running[-1], here):
                last = None  # That turn was another conversation's.
                # Only a person may have a task given a second time.
                if queue.hold and queue.hold.retry_at and not queue.is_asked_to_go_on:
                    why = "The new agent has another conversation."
                    self._set_aside(line, Reason.PANE_REPLACED, why)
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
        elif last and self._went_on_without_its_task(line, here):
            if queue.hold is None:
                with self._changing(line) as changed:
                    self._put_hold(changed, line, hold_after_clearing())
                raise Moved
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
        if not (queue.is_asked_to_go_on or (hold.retry_at and hold.retry_at <= time.time())):
            return hold.reason
        cancelled = queue.task is not None and not line.running
        if line.running or (hold.reason is Reason.TURN_FAILED and not cancelled):
            self.go_on_due = True
            return hold.reason
        with self._changing(line) as changed:
            lift(changed)
        raise Moved

    def _blocks(self, line: Line, hold: Hold | None) -> bool:
        head = line.head
        if hold is None or head is None:
            return False
        # Cancelling the task that was cut short fixes nothing in the agent.
        if head.task and (line.running or line.queue.task not in (None, head.id)):
            return True
        spared = hold.reason is Reason.TURN_INTERRUPTED and not head.task
        return self._stored_at(head) < hold.time and not spared

    def _stopped(self, line: Line, end: LogEvent, here: Here | None) -> None:
        queue = line.queue
        hold = hold_after(end, queue, self._setup.config.queue)
        known = queue.hold is not None and queue.hold.time == hold.time
        blocks = hold.time > queue.released and self._blocks(line, hold)
        if known or not (line.running or blocks):
            return
        withdrawn = end.text if end.kind == "message" else end.withdrawn
        if is_running_task(self._journal, self._pane, withdrawn) or self._lacks_its_task(line):
            hold = replace(hold, prompt_dropped=True)
        if here and here.look.reading.activity == "blocked":
            # One of a limit dialog's choices may cost money.
            hold = replace(hold, detail=f"{hold.detail} A dialog is open, and needs your answer.")
        with self._changing(line) as changed:
            self._put_hold(changed, line, hold, stuck=bool(here and here.look.reading.dialog))
        raise Moved

    def _went_on_without_its_task(self, line: Line, here: Here) -> bool:
        """Some agents show that they have a new conversation only by its first message."""
        given = line.queue.given
        bare = bool(line.running and given and given.bare)
        return bare and not self._remembers(line.running[-1], here)

    def _lacks_its_task(self, line: Line) -> bool:
        """Whether the agent took the task back, and nobody has submitted it since."""
        hold = line.queue.hold
        if not (line.running and hold and hold.prompt_dropped):
            return False
        said = Witness(self._setup, line.running[-1].id).messages_since(hold.time)
        return not any(is_running_task(self._journal, self._pane, text) for text in said)

    def _ended_well(self, line: Line, source: str) -> None:
        if self._lacks_its_task(line):
            why = (
                "The agent was interrupted before it began the task, and then got another message."
            )
            self._set_aside(line, Reason.TURN_INTERRUPTED, why)
        with self._changing(line) as queue:
            for task in line.running:
                queues.record(
                    self._journal,
                    task,
                    "task_finished",
                    Reason.TASK_FINISHED,
                    _FINISHED,
                    source=source,
                )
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
            with self._changing(line) as changed:
                self._put_hold(changed, line, hold_after_exit())
            raise Moved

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
        task = line.running[-1]
        text = self._journal.get(task.id).text or ""
        if self._lacks_its_task(line):
            return text
        # A full context is fixed by clearing or compacting it, and either may drop the task.
        full = line.queue.hold is not None and line.queue.hold.cause == "context_full"
        return GO_ON if self._remembers(task, here) and not full else f"{_GO_ON_WITH}\n\n{text}"

    def _set_aside(self, line: Line, reason: Reason, why: str) -> None:
        with self._changing(line) as queue:
            for task in line.running:
                detail = (
                    f"The task was not finished. {why} `fm-deliver queue list` has its text, "
                    f"until you run `fm-deliver cancel {shlex.quote(task.id)}`."
                )
                self._outbox.note_turn(task.id, reason, detail)
                self._outbox.mark_reported(task.id)
                queues.record(
                    self._journal, task, "message_failed", reason, detail, needs_person=True
                )
            queue.task = queue.hold = None
        self._journal.database.scrub()
        raise Moved

    def _put_hold(self, queue: Queue, line: Line, hold: Hold, *, stuck: bool = False) -> None:
        queue.hold, lead = hold, line.lead
        assert lead
        detail = f"{hold.detail} {outlook(hold, self._journal.get(lead.id).receipt.target)}"
        for task in line.running:
            self._outbox.note_turn(task.id, hold.reason, detail)
        needs_person = stuck or hold.retry_at is None
        if needs_person or hold.reason is not Reason.AGENT_GONE:  # That is for a reviver to report.
            queues.record(
                *(self._journal, lead, "queue_held", hold.reason, detail),
                needs_person=needs_person,
                cause=hold.cause,
                retry_at=hold.retry_at,
            )

    @contextmanager
    def _changing(self, line: Line) -> Iterator[Queue]:
        with pane_lock(self._pane, 0), queues.editing(self._journal, self._pane) as queue:
            if read_line(self._journal, self._pane) != line:
                raise Moved
            yield queue

    def _stored_at(self, stored: Stored) -> float:
        return self._journal.get(stored.id).receipt.time
