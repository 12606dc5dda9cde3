"""Stored messages: storing one, and moving a pane's line of them on, for a sender or for `watch`.

A courier looks without the pane's lock, and takes that only to act. So whatever it learnt from the
journal is read again under the lock.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from fm_deliver.delivery.details import how_to_cancel
from fm_deliver.delivery.message import payload_for
from fm_deliver.delivery.progress import Progress
from fm_deliver.delivery.sight import Outgoing
from fm_deliver.delivery.transitions import Sight
from fm_deliver.journal.messages import AWAITED, Entry
from fm_deliver.journal.outbox import Outbox, Stored
from fm_deliver.journal.queues import Line, read_line
from fm_deliver.model.errors import Error, InputError, JournalError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, ms_since
from fm_deliver.model.request import Request, Terms
from fm_deliver.model.target import parse_target
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.locks import pane_lock
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import Rest, is_recalled, looks
from fm_deliver.sending.addressee import (
    Away,
    BoundEndpoint,
    Here,
    Lost,
    addressee_in,
    endpoint_of,
    seek,
)
from fm_deliver.sending.driver import Driver, recover
from fm_deliver.sending.past_draft import DraftWatch
from fm_deliver.sending.turn_taking import Moved, TurnTaking
from fm_deliver.turns.tracker import LOG_LAG_SECONDS
from fm_deliver.turns.witness import Witness

# A recovery has to see a sight stand before it acts.
_RECOVERY_SECONDS = 3
_UNSENDABLE = (
    *(Reason.TOO_LARGE, Reason.UNSAFE_TEXT, Reason.UNSUPPORTED),
    *(Reason.COMMAND_REJECTED, Reason.HOOK_REFUSED),
)
_AGENT_LEFT = (Reason.AGENT_GONE, Reason.NO_AGENT, Reason.PANE_REPLACED)
_EXPIRED = "The stored message expired. Nothing was sent."
_REFUSED = "One of the agent's hooks refused the stored message."
_LOST = "The agent that it was for has ended. Nothing was sent."


def store(endpoint: Endpoint, entry: Entry, request: Request, terms: Terms) -> Receipt:
    """Store a claimed message, then try it if it is first in line. Raises only before that."""
    started, journal, id = time.monotonic(), endpoint.journal, entry.receipt.id
    fresh = not journal.is_durable(id) and _put_in_line(endpoint, id, request, terms)
    receipt = entry.receipt if entry.text else journal.get(id).receipt
    # From here on the journal has the message, and an error must not say otherwise.
    awaiting = AWAITED.set(id if fresh else None)
    try:
        with suppress(Error):
            _try_now(endpoint.setup, endpoint.key, id, terms.wait)
    finally:
        AWAITED.reset(awaiting)
    with suppress(Error):
        receipt = journal.get(id).receipt
        if fresh and receipt.outcome not in ("delivered", "queued") and is_recalled():
            receipt = journal.cancel(id).receipt
    replayed = receipt.outcome == entry.receipt.outcome == "stored"
    return replace(receipt, elapsed_ms=ms_since(started), replayed=replayed)


def _put_in_line(endpoint: Endpoint, id: str, request: Request, terms: Terms) -> bool:
    _refuse_private(endpoint)
    outbox = Outbox(endpoint.journal)
    addressee = addressee_in(endpoint.journal, endpoint, task=request.task)
    if addressee.harness:
        payload_for(
            request.text, endpoint.registry.harness(addressee.harness), command=terms.command
        )
    expires = None if request.ttl is None else time.time() + request.ttl
    stored = Stored(id=id, addressee=addressee, terms=terms, expires=expires, task=request.task)
    behind = outbox.head(endpoint.key) and not request.first
    reason = Reason.BEHIND_STORED if behind else Reason.LOCKED
    return outbox.add(stored, request.text, reason, first=request.first)


def _try_now(setup: Setup, pane: str, id: str, wait: float) -> None:
    journal, outbox = setup.journal, Outbox(setup.journal)
    courier = Courier(setup, pane, lambda receipt: None)
    for waited in looks():
        while (head := outbox.head(pane)) and head.id == id and courier.step():
            pass
        if not (head and journal.is_durable(id)):
            return
        outcome = journal.get(id).receipt.outcome
        # Whoever has the pane is delivering this very message.
        under_way = outcome == "unconfirmed" and head.id == id and courier.locked_out
        if waited >= (head.terms.timeout if under_way else wait if outcome == "stored" else 0):
            return


class Courier:
    def __init__(self, setup: Setup, pane: str, report: Callable[[Receipt], None]) -> None:
        """`report` hears of each message that arrives, is left in doubt or can't go on."""
        self._setup, self._journal, self._pane = setup, setup.journal, pane
        self._outbox = Outbox(setup.journal)
        self._report = report
        self._rest = Rest()
        self._draft = DraftWatch()
        self._doubted: str | None = None
        self._idle_since: dict[str, float] = {}
        self.turns = TurnTaking(setup, pane)
        self.locked_out = False
        """Somebody else had the pane at the last step."""
        self.waits_for: Reason | None = None
        """What kept the queue from moving at the last step."""
        self.found: Here | Away | Lost | None = None
        """Where its agent was then."""

    def step(self) -> bool:
        """Do what can be done now for the first in line. True if another step may do more."""
        self.locked_out, self.waits_for, self.found = False, None, None
        try:
            return self._step()
        except Moved:
            return True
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
        if not self._outbox.in_state("unreported", self._pane):
            return
        try:
            with pane_lock(self._pane, 0):
                for stored in self._outbox.in_state("unreported", self._pane):
                    self._report(self._journal.get(stored.id).receipt)
                    self._outbox.mark_reported(stored.id)
            self._journal.database.scrub()
        except Error as error:
            if error.reason is not Reason.LOCKED:
                raise

    def _step(self) -> bool:
        if self._outbox.overdue(self._pane):
            with pane_lock(self._pane, 0):
                for id in self._outbox.overdue(self._pane):
                    self._give_up(id, Reason.EXPIRED, _EXPIRED)
        for queued in self._outbox.in_state("queued", self._pane):
            self._follow(queued)
        line = read_line(self._journal, self._pane)
        if (lead := line.lead) is None:
            return False
        self.found = found = seek(self._setup, self._journal.get(lead.id), lead)
        self.waits_for = turn = self.turns.wait_for(line, found)
        if self.turns.go_on_due and isinstance(found, Here):
            return self._tell_to_go_on(line, found)
        if (head := line.head) is None:
            return False
        entry = self._journal.get(head.id)
        if entry.text is None:
            return True  # Another process has settled it since.
        if entry.receipt.reason is Reason.HOOK_REFUSED:  # As a recovery has found.
            with pane_lock(self._pane, 0):
                self._give_up(head.id, Reason.HOOK_REFUSED, _REFUSED)
            return True
        if head.addressee != lead.addressee or head.task != lead.task:
            found = seek(self._setup, entry, head)
        in_doubt = entry.receipt.outcome == "unconfirmed"
        if isinstance(found, Lost) and not in_doubt:
            with pane_lock(self._pane, 0):
                self._give_up(head.id, found.reason, _LOST)
            return True
        hindrance = _hindrance(found, entry, head) if isinstance(found, Here) else found.reason
        if isinstance(found, Here) and self._draft.way_past(found.endpoint, found.look, head.terms):
            hindrance = None
        hindrance = (hindrance or turn) if turn is Reason.BUSY else (turn or hindrance)
        self.waits_for = hindrance
        if hindrance and not in_doubt and hindrance is not entry.receipt.reason:
            self._outbox.explain(head.id, hindrance)
        if isinstance(found, Away):
            return False
        if isinstance(found, Here) and found.addressee != head.addressee:
            self._outbox.readdress(head.id, found.addressee)
            return True
        situation = (head.id, hindrance, isinstance(found, Here) and found.look.reading.activity)
        nothing_to_do = hindrance and not (in_doubt or self._journal.left_in(self._pane))
        if self._rest.lasts(situation) or nothing_to_do:
            return False
        with pane_lock(self._pane, 0):
            self.turns.confirm(line)
            moved = self._act(head, found, clear=not hindrance)
        if not moved:
            self._rest.begin()
        return moved

    def _tell_to_go_on(self, line: Line, here: Here) -> bool:
        lead, look = line.lead, here.look
        passes = bool(lead and self._draft.way_past(here.endpoint, look, lead.terms))
        clear = passes or look.reading.composer == "empty"
        if self._rest.lasts(("go on", clear)) or not (clear or self._journal.left_in(self._pane)):
            return False
        with pane_lock(self._pane, 0):
            self.turns.confirm(line)
            told = self.turns.tell_to_go_on(line, here, self._draft if passes else None)
        if not told:
            self._rest.begin()
        return told

    def _act(self, head: Stored, found: Here | Lost, *, clear: bool) -> bool:
        before, running = self._journal.get(head.id), self._outbox.in_state("running", self._pane)
        self._recover_all(head, before)
        if self._outbox.in_state("running", self._pane) != running:
            return True  # A task turns out to have gone in, and its turn comes first.
        entry, first = self._journal.get(head.id), self._outbox.head(self._pane)
        if first is None or first.id != head.id or head.id in self._outbox.overdue(self._pane):
            return True
        if entry.receipt.outcome == "unconfirmed":
            if head.task and isinstance(found, Here) and entry.receipt.reason in _AGENT_LEFT:
                self._outbox.count_as_running(head.id)
                return True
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

    def _follow(self, queued: Stored) -> None:
        """A message in the agent's own queue is lost with the agent."""
        entry, witness = self._journal.get(queued.id), Witness(self._setup, queued.id)
        found = seek(self._setup, entry, queued)
        lives = isinstance(found, Here) and entry.occupant.may_be(found.look.occupant)
        if witness.find():  # After the look, so that the log is never behind it.
            return self._journal.forget_text(queued.id)
        if isinstance(found, Away):
            return None
        expected = witness.is_expected()
        if lives and isinstance(found, Here):
            reading = found.look.reading
            if reading.activity != "idle":
                self._idle_since.pop(queued.id, None)
                return None
            if not expected and reading.composer == "empty":
                return self._journal.forget_text(queued.id)
            idle_since = self._idle_since.setdefault(queued.id, time.monotonic())
            if time.monotonic() - idle_since < LOG_LAG_SECONDS:
                return None
        with pane_lock(self._pane, 0):
            if queued in self._outbox.in_state("queued", self._pane):
                self._outbox.take_back(queued.id, untaken=not lives and witness.was_never_taken())
        return None

    def _recover_all(self, head: Stored, entry: Entry) -> None:
        left = {other.receipt.id: None for other in self._journal.left_in(self._pane)}
        if entry.receipt.outcome == "unconfirmed":
            left[head.id] = None
        terms = replace(head.terms, wait=_RECOVERY_SECONDS)
        for id in left:
            durable = self._journal.is_durable(id)
            receipt = recover(endpoint_of(self._setup, entry, head.addressee), id, terms, own=False)
            if durable and receipt.outcome in ("delivered", "queued"):
                self._report(receipt)

    def _deliver(self, head: Stored, entry: Entry, here: Here) -> bool:
        self.turns.giving(head.id, here, task=head.task)
        terms = replace(head.terms, wait=0)
        driver = Driver(BoundEndpoint(here), entry, entry.text or "", terms, self._draft)
        receipt = driver.run(time.monotonic())
        if receipt.outcome in ("delivered", "queued"):
            self._report(receipt)
        elif receipt.reason in _UNSENDABLE and receipt.outcome != "unconfirmed":
            self._give_up(head.id, receipt.reason, driver.detail)
        else:
            if not (head.task and receipt.reason in _AGENT_LEFT):  # Its log will settle that.
                self._report_doubt(receipt)
            return False
        return True

    def _give_up(self, id: str, reason: Reason, detail: str) -> None:
        if id == AWAITED.get():  # Its sender is told at once, and still has the text.
            self._outbox.drop(id, reason, detail)
        else:
            self._outbox.give_up(id, reason, f"{detail} {how_to_cancel(id)}")

    def _report_doubt(self, receipt: Receipt) -> None:
        if receipt.outcome == "unconfirmed" and receipt.id != self._doubted:
            self._doubted = receipt.id
            self._report(receipt)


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


def _refuse_private(endpoint: Endpoint) -> None:
    backends = endpoint.registry.backends
    if backends[parse_target(endpoint.key, backends).backend or ""].private:
        raise InputError(
            Reason.UNSUPPORTED,
            "Messages can't be stored for a private pane, because `fm-deliver watch` can't reach "
            "it. Send with a longer wait instead.",
        )
