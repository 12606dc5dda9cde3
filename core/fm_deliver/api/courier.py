"""Moves one pane's line of stored messages on, for a durable sender or for `watch`.

It looks without the pane's lock, and takes that only to act. So whatever it learnt from the
journal is read again under the lock.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from fm_deliver.api.addressee import Away, BoundEndpoint, Here, Lost, endpoint_of, seek
from fm_deliver.api.setup import Setup
from fm_deliver.delivery.driver import Driver
from fm_deliver.delivery.journal import Entry
from fm_deliver.delivery.lock import lock
from fm_deliver.delivery.outbox import Outbox, Stored
from fm_deliver.delivery.progress import Progress
from fm_deliver.delivery.send import recover
from fm_deliver.delivery.sight import Outgoing
from fm_deliver.delivery.transitions import Sight
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt

# A recovery has to see a sight stand before it acts.
_RECOVERY_SECONDS = 3
_FIRST_REST_SECONDS, _LONGEST_REST_SECONDS = 0.25, 30
_UNSENDABLE = (Reason.TOO_LARGE, Reason.UNSAFE_TEXT, Reason.COMMAND_REJECTED, Reason.UNSUPPORTED)
_AGENT_LEFT = (Reason.AGENT_GONE, Reason.NO_AGENT, Reason.PANE_REPLACED)


class Courier:
    def __init__(self, setup: Setup, pane: str, on_arrival: Callable[[Receipt], None]) -> None:
        self._registry, self._journal, self._pane = setup.registry, setup.journal, pane
        self._outbox = Outbox(setup.journal)
        self._on_arrival = on_arrival
        self._rest = _Rest()
        self.locked_out = False
        """Somebody else had the pane at the last step."""

    def step(self) -> bool:
        """Do what can be done now for the first in line. True if another step may do more."""
        self.locked_out = False
        try:
            return self._step()
        except Error as error:
            if error.reason is not Reason.LOCKED:
                raise
            self.locked_out = True
            return False

    def report_failures(self, report: Callable[[Receipt], None]) -> None:
        """A crash in between repeats a report, and never loses one."""
        if not self._outbox.unreported(self._pane):
            return
        try:
            with self._lock():
                for id in self._outbox.unreported(self._pane):
                    report(self._journal.get(id).receipt)
                    self._outbox.mark_reported(id)
        except Error as error:
            if error.reason is not Reason.LOCKED:
                raise

    def _step(self) -> bool:
        if self._outbox.overdue(self._pane):
            with self._lock():
                for id in self._outbox.overdue(self._pane):
                    self._outbox.give_up(id, Reason.EXPIRED, "The stored message expired.")
        head = self._outbox.head(self._pane)
        if head is None:
            return False
        entry = self._journal.get(head.id)
        found = seek(self._registry, self._journal, entry, head.addressee)
        in_doubt = entry.receipt.outcome == "unconfirmed"
        if isinstance(found, Lost) and not in_doubt:
            with self._lock():
                self._outbox.give_up(head.id, found.reason, "The agent that it was for has gone.")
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
            return hopeless
        if isinstance(found, Lost):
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
            durable = self._outbox.holds(id)
            endpoint = endpoint_of(self._registry, entry, head.addressee)
            other = self._journal.get(id)
            receipt = recover(endpoint, self._journal, other, terms, time.monotonic())
            if durable and receipt.outcome in ("delivered", "queued"):
                self._on_arrival(receipt)

    def _deliver(self, head: Stored, entry: Entry, here: Here) -> bool:
        terms = replace(head.terms, wait=0)
        driver = Driver(BoundEndpoint(here), self._journal, entry, entry.text or "", terms)
        receipt = driver.run(time.monotonic())
        if receipt.ok:
            self._on_arrival(receipt)
        elif receipt.outcome == "failed" and receipt.reason in _UNSENDABLE:
            cause = receipt.detail.replace(" Nothing was sent.", "")
            self._outbox.give_up(head.id, receipt.reason, cause)
        else:
            return False
        return True

    @contextmanager
    def _lock(self) -> Iterator[None]:
        with lock(self._journal.database.state, self._pane, time.monotonic()):
            yield


class _Rest:
    """Spaces out attempts that come to nothing, for as long as the pane looks the same."""

    def __init__(self) -> None:
        self._situation: object = None
        self._seconds = self._until = 0.0

    def lasts(self, situation: object) -> bool:
        if situation != self._situation:
            self._situation, self._seconds, self._until = situation, 0, 0
        return time.monotonic() < self._until

    def begin(self) -> None:
        self._seconds = min(max(2 * self._seconds, _FIRST_REST_SECONDS), _LONGEST_REST_SECONDS)
        self._until = time.monotonic() + self._seconds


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
