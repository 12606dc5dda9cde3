"""The duty of delivering stored messages. Each pane has a thread, so none holds up another."""

import threading
import time
from collections.abc import Callable
from functools import partial

from fm_deliver.fleet.duties import DutyThreads, Servers
from fm_deliver.fleet.revival import Reviver
from fm_deliver.journal import events, launches, queues
from fm_deliver.journal.messages import Journal
from fm_deliver.journal.outbox import Outbox, Stored
from fm_deliver.journal.queues import Line, Queue, read_line
from fm_deliver.model.errors import Error
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import PANE_GONE, Reason
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.target import parse_target
from fm_deliver.places.setup import Setup
from fm_deliver.sending.addressee import Here
from fm_deliver.sending.stored import Courier

_LOOK_EVERY_SECONDS = 0.2
_FINGERPRINT_SECONDS = 0.35
_UNCHANGED_SECONDS = 5
"""The longest time without a look, for a pane whose fingerprint stays the same."""
_LASTING = (
    *(Reason.DRAFT, Reason.DIALOG, Reason.BUSY, Reason.COPY_MODE, Reason.SHELL_MODE),
    *(Reason.OTHER_CONVERSATION, Reason.PAUSED, Reason.TURN_FAILED, Reason.TURN_INTERRUPTED),
)
"""Obstacles that can't go without a change in the pane or in its queue."""
_EXPECTED = (
    *(Reason.BUSY, Reason.PAUSED, Reason.DIALOG, Reason.AGENT_GONE, Reason.PANE_REPLACED),
    *(Reason.TURN_FAILED, Reason.TURN_INTERRUPTED, Reason.BEHIND_STORED, Reason.LOCKED),
)
"""For a task, each of these is ordinary or has an event of its own."""
_KINDS = {
    "stored": "message_held",
    "unconfirmed": "message_unconfirmed",
}


class StoredDelivery:
    def __init__(
        self,
        setup: Setup,
        servers: Servers,
        report: Callable[[Receipt], None],
        *,
        once: bool,
        revive: bool,
    ) -> None:
        self._revive = revive
        self._setup, self._report, self._once = setup, report, once
        self._servers = servers
        self._outbox = Outbox(setup.journal)
        self._threads = DutyThreads()
        self._ending = threading.Event()
        self._told: set[str] = set()

    def tick(self) -> None:
        self._threads.raise_any_error()
        self._threads.forget_ended()
        for pane in self._outbox.panes_to_serve():
            if pane not in self._threads:
                self._threads.start(pane, partial(self._serve, pane))

    def finish(self) -> None:
        if not self._once:
            self._ending.set()
        self._threads.join()

    def _serve(self, pane: str) -> None:
        journal = self._setup.journal

        def report(receipt: Receipt) -> None:
            record_receipt(journal, pane, receipt)
            self._report(receipt)

        courier = Courier(self._setup, pane, report)
        reviver = Reviver(self._setup, pane, revive=self._revive)
        held = fingerprint = None
        while not self._ending.is_set():
            moved = courier.step()
            courier.report_failures()
            if moved:
                continue
            reviver.tend(courier.found)
            line, settling = read_line(self._setup.journal, pane), courier.turns.settling
            if not (line.head or line.running):
                if self._once or not self._outbox.in_state("queued", pane):
                    return
                self._ending.wait(_FINGERPRINT_SECONDS)
                continue
            if line.head and held != line.head.id and self._is_overdue(line.head, line.queue):
                record_receipt(journal, pane, journal.get(held := line.head.id).receipt)
            if courier.turns.go_on_due and isinstance(courier.found, Here):
                self._report_obstacle(line, courier.found)
            if self._once and not (settling and courier.waits_for):
                return
            self._ending.wait(_LOOK_EVERY_SECONDS)
            busy = settling or courier.locked_out or courier.turns.go_on_due
            if courier.waits_for in _LASTING and not (busy or journal.left_in(pane)):
                fingerprint = self._await_change(pane, line, fingerprint)

    def _is_overdue(self, head: Stored, queue: Queue) -> bool:
        receipt, limit = self._setup.journal.get(head.id).receipt, self._setup.config.watch.held
        if receipt.outcome != "stored" or (head.task and receipt.reason in _EXPECTED):
            return False
        since = max(receipt.time, queue.given.time) if head.task and queue.given else receipt.time
        return 0 < limit <= time.time() - since

    def _report_obstacle(self, line: Line, here: Here) -> None:
        """For an agent that should have been told to go on long ago."""
        hold, reading = line.queue.hold, here.look.reading
        if hold is None or line.lead is None or reading.composer == "empty":
            return
        due = line.queue.resumed if line.queue.is_asked_to_go_on else hold.retry_at
        key = f"queue_held {here.endpoint.key} {due!r}"
        if due and key not in self._told and 0 < self._setup.config.watch.held <= time.time() - due:
            self._told.add(key)
            detail = f"The agent can't be told to continue ({reading.reason}). Look at its pane."
            queues.record(
                *(self._setup.journal, line.lead, "queue_held", reading.reason, detail),
                needs_person=True,
                key=key,
                cause=hold.cause,
            )

    def _await_change(self, pane: str, line: Line, before: str | None) -> str | None:
        """`before` is a fingerprint from before the last look. Gives one for the next."""
        deadline = time.time() + _UNCHANGED_SECONDS
        if (hold := line.queue.hold) and hold.retry_at and hold.retry_at > time.time():
            deadline = min(deadline, hold.retry_at)
        while (now := self._fingerprint(pane)) and now == before and time.time() < deadline:
            line_moved = read_line(self._setup.journal, pane) != line or self._outbox.overdue(pane)
            if line_moved or self._ending.wait(_FINGERPRINT_SECONDS):
                break
        return now

    def _fingerprint(self, pane: str) -> str | None:
        try:
            target = parse_target(pane, self._setup.registry.backends)
            if target.backend is None:
                return None
            changes = self._servers.changes(target.backend, target.server)
            return (changes.fingerprints(_FINGERPRINT_SECONDS) or {}).get(target.address)
        except Error:
            return None


def record_receipt(journal: Journal, pane: str, receipt: Receipt) -> None:
    if receipt.outcome in ("delivered", "queued"):
        return  # The journal recorded that event along with the receipt.
    failure = "message_expired" if receipt.reason is Reason.EXPIRED else "message_failed"
    kind = _KINDS.get(receipt.outcome, failure)
    launch = launches.latest_in(journal, pane)
    running = launch and launch.run.lives()
    # When a pane closes, all that was stored for it fails, and a person is told once.
    more_follow = receipt.reason in PANE_GONE and Outbox(journal).head(pane) is not None
    passing = receipt.reason in (Reason.BUSY, Reason.RELAUNCHING, Reason.PAUSED)
    event = Event(
        kind=kind,
        target=pane,
        name=launch.name if launch and running else None,
        harness=receipt.harness,
        id=receipt.id,
        reason=receipt.reason,
        detail=receipt.detail,
        needs_person=not (passing or (more_follow and receipt.outcome == "failed")),
        data={"outcome": receipt.outcome},
    )
    # An id can be used again once its receipt has been pruned.
    events.record(journal.database, event, key=f"{kind} {receipt.time!r} {receipt.id}")
