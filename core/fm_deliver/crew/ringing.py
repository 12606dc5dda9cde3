"""The duty of ringing again for unread records, and of escalating once.

Rings follow an inbox's oldest unread record. A ring that was kept out uses up an attempt like any
other, and is also made up for as soon as the way is clear, even after the escalation.
"""

import threading
import time
from functools import partial

from fm_deliver.crew.doorbell import GONE, Door, kept_out_by
from fm_deliver.crew.home import Home
from fm_deliver.crew.tasks import Task, tasks
from fm_deliver.fleet.duties import DutyThreads
from fm_deliver.journal import events
from fm_deliver.journal.inboxes import Bell, Counts, inboxes_rung
from fm_deliver.model.errors import Error, JournalError
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason
from fm_deliver.places.locks import lock
from fm_deliver.places.setup import Setup

_LOOK_EVERY_SECONDS = 0.5
_FAR_LOOK_EVERY_SECONDS = 5
_MOST_DEFERRALS = 20
"""How many rings a busy agent may put off before they count as attempts."""
_PASSING = (
    *(Reason.DRAFT, Reason.UNPROVEN_DRAFT, Reason.SHELL_MODE, Reason.DIALOG, Reason.NO_COMPOSER),
    *(Reason.COPY_MODE, Reason.INPUT_OFF, Reason.SUSPENDED, Reason.BUSY, Reason.LOCKED),
    *(Reason.HOST_UNREACHABLE, Reason.INTERRUPTED, Reason.OTHER_CONVERSATION, *GONE),
)
"""Obstacles whose end a look can show. After any other, the next ring waits for its time."""


class Ringing:
    def __init__(self, setup: Setup, home: Home, *, once: bool) -> None:
        self._setup, self._home, self._once = setup, home, once
        self._threads = DutyThreads()
        self._ending = threading.Event()
        self._next_look = 0.0

    def tick(self) -> None:
        self._threads.raise_any_error()
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + _LOOK_EVERY_SECONDS
        self._threads.forget_ended()
        rung = inboxes_rung(self._setup.journal)
        for task in tasks(self._home):
            if task.id in self._threads:
                continue
            try:
                door = Door(self._setup, self._home, task)
                needed = door.key in rung or (door.host is None and door.oldest_unread())
            except (Error, OSError):
                continue
            if needed:
                self._threads.start(task.id, partial(self._serve, task, door))

    def finish(self) -> None:
        self._ending.set()
        self._threads.join()

    def _serve(self, task: Task, door: Door) -> None:
        try:
            with lock(self._setup.state, f"the doorbell of {door.key}", time.monotonic()):
                _attend(self._setup, task, door)
        except JournalError:
            raise
        except (Error, OSError):
            pass  # Another watch has this inbox, or it is out of reach until the next look.
        if door.host is not None and not self._once:
            self._ending.wait(min(_FAR_LOOK_EVERY_SECONDS, self._setup.config.inbox.ring_every))


def _attend(setup: Setup, task: Task, door: Door) -> None:
    bell, config = Bell(setup.journal, door.key), setup.config.inbox
    oldest = door.oldest_unread()
    if oldest is None:
        bell.forget()
        return
    counts = bell.counts
    if counts is None or counts.record != oldest:
        # Another host's clock says nothing here, and a worker that has just read one is at work.
        since = min(oldest.written, time.time()) if not (counts or door.host) else time.time()
        counts = Counts(record=oldest, since=since)
        bell.save(counts)
    due = not counts.escalated and abs(time.time() - counts.since) >= config.ring_every
    owed = bell.obstacle in _PASSING
    if not (due or owed):
        return
    obstacle = door.obstacle()
    if not counts.escalated and (obstacle in GONE or (due and counts.rings >= config.rings)):
        if door.oldest_unread() == oldest:
            _escalate(setup, task, door, counts, obstacle)
            bell.save(counts)
            if obstacle in GONE:
                bell.note_ring(obstacle)
        return
    clear = obstacle is None or (obstacle is Reason.BUSY and bell.obstacle != Reason.BUSY)
    if not (due or clear) or door.oldest_unread() != oldest:
        return
    # Saved first, so that a watch that dies while it rings can't ring without end.
    counts.since = time.time()
    counts.rings += due
    bell.save(counts)
    bell.note_ring(kept_out_by(door.ring(wait=0)))
    if due and bell.obstacle == Reason.BUSY and counts.deferrals < _MOST_DEFERRALS:
        counts.rings, counts.deferrals = counts.rings - 1, counts.deferrals + 1
        bell.save(counts)


def _escalate(
    setup: Setup, task: Task, door: Door, counts: Counts, obstacle: Reason | None
) -> None:
    record = counts.record
    why = "its agent has ended" if obstacle in GONE else "reminders have not helped"
    event = Event(
        kind="inbox_unread",
        target=task.id,
        name=task.id,
        harness=task.harness,
        id=record.name,
        reason=obstacle,
        detail=f"{task.id} has not handled {record.name}, and {why}. Look at it; don't resend.",
        needs_person=True,
        data={"host": door.host, "inbox": door.inbox, "rings": counts.rings},
    )
    events.record(
        setup.journal.database, event, key=f"unread {door.key}/{record.name} {record.written}"
    )
    counts.escalated = True
