"""A durable send: store the message first, then try it if it is first in line."""

import time
from contextlib import suppress

from msgspec.structs import replace

from fm_deliver.api.addressee import addressee_in
from fm_deliver.api.courier import Courier
from fm_deliver.api.setup import Setup
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.delivery.journal import AWAITED
from fm_deliver.delivery.outbox import Outbox, Stored, how_to_cancel
from fm_deliver.delivery.polling import pause
from fm_deliver.delivery.progress import Terms
from fm_deliver.delivery.send import receipt_for
from fm_deliver.delivery.sight import Outgoing
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, ms_since
from fm_deliver.model.target import parse_target


def send_durably(
    setup: Setup,
    endpoint: Endpoint,
    text: str,
    terms: Terms,
    *,
    id: str,
    asked: str,
    ttl: float | None,
) -> Receipt:
    """`text` is clean. Raises only before the message is stored."""
    started = time.monotonic()
    _refuse_private(endpoint)
    journal, outbox = setup.journal, Outbox(setup.journal)
    entry = journal.claim(
        id, text, pane=endpoint.key, target=endpoint.target, asked=asked, command=terms.command
    )
    id = entry.receipt.id
    if entry.final and entry.receipt.outcome != "stored":
        return replace(entry.receipt, replayed=True)
    fresh = False
    if not journal.is_durable(id):
        try:
            fresh = _store(setup, endpoint, text, terms, id, ttl)
        except Error as error:
            refusal = receipt_for(error, id, endpoint.target, started)
            return journal.turn_away(replace(refusal, time=entry.receipt.time))
    receipt = entry.receipt if entry.text else journal.get(id).receipt
    # From here on the journal has the message, and an error must not say otherwise.
    awaiting = AWAITED.set(id if fresh else None)
    try:
        with suppress(Error):
            _try_now(setup, endpoint.key, id, started + terms.wait)
    finally:
        AWAITED.reset(awaiting)
    with suppress(Error):
        receipt = journal.get(id).receipt
        if fresh and receipt.outcome == "failed" and receipt.reason is not Reason.CANCELLED:
            # Its sender is told at once, and still has the text.
            detail = receipt.detail.removesuffix(how_to_cancel(id))
            outbox.drop(id, receipt.reason, detail)
            receipt = replace(receipt, detail=detail)
    return replace(
        receipt,
        elapsed_ms=ms_since(started),
        replayed=receipt.outcome == entry.receipt.outcome == "stored",
    )


def _refuse_private(endpoint: Endpoint) -> None:
    backends = endpoint.registry.backends
    if backends[parse_target(endpoint.key, backends).backend or ""].private:
        raise InputError(
            Reason.UNSUPPORTED,
            "No watch can reach a private pane, so nothing can be stored for it. Raise the wait.",
        )


def _store(
    setup: Setup, endpoint: Endpoint, text: str, terms: Terms, id: str, ttl: float | None
) -> bool:
    outbox = Outbox(setup.journal)
    addressee = addressee_in(setup.journal, endpoint)
    if addressee.harness:
        Outgoing(text, setup.registry.harness(addressee.harness), terms)  # Refuses unsendable text.
    expires = None if ttl is None else time.time() + ttl
    stored = Stored(id=id, addressee=addressee, terms=terms, expires=expires)
    behind = outbox.head(endpoint.key)
    return outbox.add(stored, text, Reason.BEHIND_STORED if behind else Reason.LOCKED)


def _try_now(setup: Setup, pane: str, id: str, deadline: float) -> None:
    started = time.monotonic()
    journal, outbox = setup.journal, Outbox(setup.journal)
    courier = Courier(setup, pane, lambda receipt: None)
    while journal.is_durable(id) and (head := outbox.head(pane)):
        if head.id == id and courier.step():
            continue
        outcome, now = journal.get(id).receipt.outcome, time.monotonic()
        # Whoever has the pane is delivering this very message.
        under_way = outcome == "unconfirmed" and head.id == id and courier.locked_out
        if not (
            (outcome == "stored" and now < deadline)
            or (under_way and now < started + head.terms.timeout)
        ):
            return
        pause(started)
