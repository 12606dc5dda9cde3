"""Sending and resolving: ids, the pane's lock, and what earlier senders left behind."""

import time

from msgspec.structs import replace

from fm_deliver.delivery.details import detail_for, detail_from
from fm_deliver.delivery.driver import Driver
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.delivery.journal import Entry, Journal
from fm_deliver.delivery.lock import lock
from fm_deliver.delivery.progress import Terms, Verdict
from fm_deliver.delivery.witness import Witness
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, ms_since


def send(
    endpoint: Endpoint,
    journal: Journal,
    text: str,
    terms: Terms,
    *,
    id: str,
    asked: str,
    witness: Witness | None = None,
) -> Receipt:
    """`text` is clean. Raises only before anything is written to the pane."""
    started = time.monotonic()
    entry = journal.claim(
        id, text, pane=endpoint.key, target=endpoint.target, asked=asked, command=terms.command
    )
    id = entry.receipt.id
    if entry.final:
        return replace(entry.receipt, replayed=True)
    try:
        with lock(journal.database.state, endpoint.key, started + terms.wait, may_call_off=True):
            return _send_locked(endpoint, journal, journal.get(id), text, terms, witness, started)
    except Error as error:
        refusal = receipt_for(error, id, endpoint.target, started)
        return journal.turn_away(replace(refusal, time=entry.receipt.time))


def resolve(endpoint: Endpoint, journal: Journal, id: str, terms: Terms) -> Receipt:
    """Settle an unconfirmed message if the pane allows, and never paste it again."""
    started = time.monotonic()
    try:
        with lock(journal.database.state, endpoint.key, started + terms.wait):
            return recover(endpoint, journal, journal.get(id), terms, started)
    except Error as error:
        if error.reason is not Reason.LOCKED:
            raise
        return journal.get(id).receipt


def resolve_by_log(journal: Journal, entry: Entry, witness: Witness) -> Receipt:
    """Settle an unconfirmed message if a log has it. The caller has the pane's lock."""
    if not witness.find():
        return entry.receipt
    detail = detail_for(Verdict("delivered", Reason.IN_LOG), entry.receipt.id)
    receipt = replace(entry.receipt, outcome="delivered", reason=Reason.IN_LOG, detail=detail)
    journal.finish(receipt, entry.progress)
    witness.after(receipt)
    return receipt


def receipt_for(error: Error, id: str, target: str, started: float) -> Receipt:
    return Receipt(
        id=id,
        outcome=error.outcome,
        reason=error.reason,
        target=target,
        elapsed_ms=ms_since(started),
        detail=detail_from(error.detail, Verdict(error.outcome, error.reason), id),
        time=time.time(),
    )


def _send_locked(
    endpoint: Endpoint,
    journal: Journal,
    entry: Entry,
    text: str,
    terms: Terms,
    witness: Witness | None,
    started: float,
) -> Receipt:
    id = entry.receipt.id
    if entry.final:
        return replace(entry.receipt, replayed=True)
    if entry.receipt.outcome == "unconfirmed":
        receipt = recover(endpoint, journal, entry, terms, started)
        if receipt.ok or receipt.outcome == "unconfirmed":
            return receipt
        entry = replace(entry, receipt=receipt)
    for left in journal.left_in(endpoint.key):
        if left.receipt.id != id:
            recover(endpoint, journal, journal.get(left.receipt.id), terms, started)
    return Driver(endpoint, journal, entry, text, _remaining(terms, started), witness).run(started)


def recover(
    endpoint: Endpoint, journal: Journal, entry: Entry, terms: Terms, started: float
) -> Receipt:
    """`resolve`, for a caller that has the pane's lock."""
    if entry.receipt.outcome != "unconfirmed" or entry.text is None:
        return entry.receipt
    witness = Witness(endpoint.registry, journal.database.state, entry.receipt.id)
    # Once a later message has gone in, nothing on the screen can be told to be this one's.
    if entry.overtaken:
        return resolve_by_log(journal, entry, witness)
    terms = replace(_remaining(terms, started), command=entry.command, when_busy="auto")
    try:
        driver = Driver(endpoint, journal, entry, entry.text, terms, witness)
    except InputError:  # Its harness has gone, or no longer takes such text.
        return resolve_by_log(journal, entry, witness)
    return journal.as_recorded(driver.run(started))


def _remaining(terms: Terms, started: float) -> Terms:
    return replace(terms, wait=max(terms.wait - (time.monotonic() - started), 0))
