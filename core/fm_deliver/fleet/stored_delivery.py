"""The duty of delivering stored messages. Each pane has a thread, so none holds up another."""

import threading
import time
from collections.abc import Callable
from functools import partial

from fm_deliver.fleet.duties import DutyThreads, Servers
from fm_deliver.journal import events, launches
from fm_deliver.journal.messages import Journal
from fm_deliver.journal.outbox import Outbox, Stored
from fm_deliver.model.errors import Error
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.target import parse_target
from fm_deliver.places.setup import Setup
from fm_deliver.sending.stored import Courier

_LOOK_EVERY_SECONDS = 0.2
_FINGERPRINT_SECONDS = 0.35
_UNCHANGED_SECONDS = 5
"""The longest time without a look, for a pane whose fingerprint stays the same."""
_ON_SCREEN = (
    *(Reason.DRAFT, Reason.DIALOG, Reason.BUSY, Reason.COPY_MODE, Reason.SHELL_MODE),
    Reason.OTHER_CONVERSATION,
)
"""Obstacles that can't go without a change in the pane."""
_KINDS = {
    "stored": "message_held",
    "unconfirmed": "message_unconfirmed",
}


class StoredDelivery:
    def __init__(
        self, setup: Setup, servers: Servers, report: Callable[[Receipt], None], *, once: bool
    ) -> None:
        self._setup, self._report, self._once = setup, report, once
        self._servers = servers
        self._outbox = Outbox(setup.journal)
        self._threads = DutyThreads()
        self._ending = threading.Event()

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
        journal, limit = self._setup.journal, self._setup.config.watch.held

        def report(receipt: Receipt) -> None:
            record_receipt(journal, pane, receipt)
            self._report(receipt)

        courier = Courier(self._setup, pane, report)
        held = fingerprint = None
        while not self._ending.is_set():
            moved = courier.step()
            courier.report_failures()
            if moved:
                continue
            if (head := self._outbox.head(pane)) is None:
                if self._once or not self._outbox.queued(pane):
                    return
                self._ending.wait(_FINGERPRINT_SECONDS)
                continue
            receipt = journal.get(head.id).receipt
            waiting = receipt.outcome == "stored"
            if waiting and held != head.id and 0 < limit <= time.time() - receipt.time:
                record_receipt(journal, pane, receipt)
                held = head.id
            if self._once:
                return
            self._ending.wait(_LOOK_EVERY_SECONDS)
            parked = waiting and receipt.reason in _ON_SCREEN and not courier.locked_out
            if parked and not journal.left_in(pane):
                fingerprint = self._await_change(pane, head, fingerprint)

    def _await_change(self, pane: str, head: Stored, before: str | None) -> str | None:
        """`before` is a fingerprint from before the last look. Gives one for the next."""
        deadline = time.monotonic() + _UNCHANGED_SECONDS
        while (now := self._fingerprint(pane)) and now == before and time.monotonic() < deadline:
            line_moved = self._outbox.head(pane) != head or self._outbox.overdue(pane)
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
    event = Event(
        kind=kind,
        target=pane,
        name=launch.name if launch and running else None,
        harness=receipt.harness,
        id=receipt.id,
        reason=receipt.reason,
        detail=receipt.detail,
        data={"outcome": receipt.outcome},
    )
    # An id can be used again once its receipt has been pruned.
    events.record(journal.database, event, key=f"{kind} {receipt.time!r} {receipt.id}")
