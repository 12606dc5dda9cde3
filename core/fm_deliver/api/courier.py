"""Moves one pane's line of stored messages on, for a durable sender or for `watch`.

It looks without the pane's lock, and takes that only to act. So whatever it learnt from the
journal is read again under the lock.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from fm_deliver.api.addressee import Away, BoundEndpoint, Here, Lost, endpoint_of, seek
from fm_deliver.api.rest import Rest
from fm_deliver.api.setup import Setup
from fm_deliver.delivery.driver import Driver
from fm_deliver.delivery.journal import Entry
from fm_deliver.delivery.lock import lock
from fm_deliver.delivery.outbox import Outbox, Stored
from fm_deliver.delivery.progress import Progress
from fm_deliver.delivery.send import recover
from fm_deliver.delivery.sight import Outgoing
from fm_deliver.delivery.transitions import Sight
from fm_deliver.model.errors import Error, InputError, JournalError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt

# A recovery has to see a sight stand before it acts.
_RECOVERY_SECONDS = 3
_UNSENDABLE = (
    *(Reason.TOO_LARGE, Reason.UNSAFE_TEXT, Reason.UNSUPPORTED),
    *(Reason.COMMAND_REJECTED, Reason.HOOK_REFUSED),
)
_AGENT_LEFT = (Reason.AGENT_GONE, Reason.NO_AGENT, Reason.PANE_REPLACED)
_EXPIRED = "The stored message expired. Nothing was sent."
_REFUSED = "One of the agent's hooks refused the stored message."
_LOST = "The agent that it was for has gone. Nothing was sent."


class Courier:
    def __init__(self, setup: Setup, pane: str, report: Callable[[Receipt], None]) -> None:
        """`report` hears of each message that arrives, is left in doubt or can't go on."""
        self._registry, self._journal, self._pane = setup.registry, setup.journal, pane
        self._outbox = Outbox(setup.journal)
        self._report = report
        self._rest = Rest()
        self._doubted: str | None = None
        self.locked_out = False
        """Somebody else had the pane at the last step."""

    def step(self) -> bool:
        """Do what can be done now for the first in line. True if another step may do more."""
        self.locked_out = False
        try:
            return self._step()
        except JournalError:
            raise
        except Error as error:
            self.locked_out = error.reason is Reason.LOCKED
            if not self.locked_out and (head := self._outbox.head(self._pane)):
                self._outbox.explain(head.id, error.reason)
                self._rest.begin()
            return False

    def report_failures(self) -> None:
        """A crash in between repeats a report, and never loses one."""
        if not self._outbox.unreported(self._pane):
            return
        try:
            with self._lock():
                for id in self._outbox.unreported(self._pane):
                    self._report(self._journal.get(id).receipt)
                    self._outbox.mark_reported(id)
        except Error as error:
            if error.reason is not Reason.LOCKED:
                raise

    def _step(self) -> bool:
        if self._outbox.overdue(self._pane):
            with self._lock():
                for id in self._outbox.overdue(self._pane):
                    self._outbox.give_up(id, Reason.EXPIRED, _EXPIRED)
        head = self._outbox.head(self._pane)
        if head is None:
            return False
        entry = self._journal.get(head.id)
        if entry.text is None:
            return True  # Another process has settled it since.
        if entry.receipt.reason is Reason.HOOK_REFUSED:  # As a recovery has found.
            with self._lock():
                self._outbox.give_up(head.id, Reason.HOOK_REFUSED, _REFUSED)
            return True
        found = seek(self._registry, self._journal, entry, head.addressee)
        in_doubt = entry.receipt.outcome == "unconfirmed"
        if isinstance(found, Lost) and not in_doubt:
            with self._lock():
                self._outbox.give_up(head.id, found.reason, _LOST)
            return True
        hindrance = _hindrance(found, entry, head) if isinstance(found, Here) else found.reason
        if hindrance and not in_doubt and hindrance is not entry.receipt.reason:
            self._outbox.explain(head.id, hindrance)
        if isinstance(found, Away):
            return False
        if isinstance(found, Here) and found.addressee != head.addressee:
            self._outbox.readdress(head.id, found.addressee)
        situation = (head.id, hindrance, isinstance(found, Here) and found.look.reading.activity)
        nothing_to_do = hindrance and not (in_doubt or self._journal.left_in(self._pane))
        if self._rest.lasts(situation) or nothing_to_do:
            return False
        with self._lock():
            moved = self._act(head, found, clear=not hindrance)
        if not moved:
            self._rest.begin()
        return moved

    def _act(self, head: Stored, found: Here | Lost, *, clear: bool) -> bool:
        before = self._journal.get(head.id)
        self._recover_all(head, before)
        entry, first = self._journal.get(head.id), self._outbox.head(self._pane)
        if first is None or first.id != head.id or head.id in self._outbox.overdue(self._pane):
            return True
        if entry.receipt.outcome == "unconfirmed":
            if hopeless := _is_beyond_recovery(entry, found):
                self._outbox.step_aside(head.id)
            else:
                self._report_doubt(entry.receipt)
            return hopeless
        if isinstance(found, Lost) or entry.receipt.reason is Reason.HOOK_REFUSED:
            return True
        if not clear:
            return before.receipt.outcome == "unconfirmed" or not self._journal.left_in(self._pane)
        return self._deliver(head, entry, found)

    def _recover_all(self, head: Stored, entry: Entry) -> None:
        left = {other.receipt.id: None for other in self._journal.left_in(self._pane)}
        if entry.receipt.outcome == "unconfirmed":
            left[head.id] = None
        terms = replace(head.terms, wait=_RECOVERY_SECONDS)
        for id in left:
            durable = self._journal.is_durable(id)
            endpoint = endpoint_of(self._registry, entry, head.addressee)
            other = self._journal.get(id)
            receipt = recover(endpoint, self._journal, other, terms, time.monotonic())
            if durable and receipt.outcome in ("delivered", "queued"):
                self._report(receipt)

    def _deliver(self, head: Stored, entry: Entry, here: Here) -> bool:
        terms = replace(head.terms, wait=0)
        driver = Driver(BoundEndpoint(here), self._journal, entry, entry.text or "", terms)
        receipt = driver.run(time.monotonic())
        if receipt.ok:
            self._report(receipt)
        elif receipt.outcome == "failed" and receipt.reason in _UNSENDABLE:
            self._outbox.give_up(head.id, receipt.reason, receipt.detail)
        else:
            self._report_doubt(receipt)
            return False
        return True

    def _report_doubt(self, receipt: Receipt) -> None:
        if receipt.outcome == "unconfirmed" and receipt.id != self._doubted:
            self._doubted = receipt.id
            self._report(receipt)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        with lock(self._journal.database.state, self._pane, time.monotonic()):
            yield


def _hindrance(here: Here, entry: Entry, head: Stored) -> Reason | None:
    reading = here.look.reading
    if reading.harness is None:
        return reading.reason
    harness = here.endpoint.registry.harness(reading.harness)
    try:
        sight = Outgoing(entry.text or "", harness, head.terms).sight(reading, Progress())
    except InputError:
        return None  # The attempt refuses it, before any write.
    known = {Sight.EMPTY: None, Sight.EMPTY_BUT_BUSY: Reason.BUSY, Sight.DIALOG: Reason.DIALOG}
    return known.get(sight, reading.reason)


def _is_beyond_recovery(entry: Entry, found: Here | Lost) -> bool:
    if isinstance(found, Lost) or entry.overtaken or entry.receipt.reason in _AGENT_LEFT:
        return True
    # Until the turn ends, it may be in a queue that can't be seen.
    before = found.look.reading
    at_rest = (before.composer, before.activity) == ("empty", "idle")
    return at_rest and entry.receipt.reason is Reason.NO_PROOF
