"""A request in, a receipt out: its id, the pane's lock, and what earlier senders left behind.

Every route ends in `deliver`. Whatever stops it, the receipt is what the journal has under the id.
"""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from fm_deliver import journal as tables
from fm_deliver import sending
from fm_deliver.journal.messages import Entry
from fm_deliver.model.errors import Error
from fm_deliver.model.extensions import send_under
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, as_argument, receipt_for
from fm_deliver.model.request import Request, Terms
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.find import locate
from fm_deliver.places.locks import is_present, pane_lock, present
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import is_called_off, looks
from fm_deliver.sending.driver import Driver, recover, recover_by_log

_UNSENT = ("deferred", "failed")
_NOT_IN_THE_COMPOSER = (
    *(Reason.AGENT_GONE, Reason.NO_AGENT, Reason.PANE_REPLACED),
    *(Reason.NO_PANE, Reason.NO_PROOF),
)


def deliver(
    endpoint: Endpoint, request: Request, prepare: Callable[[Entry], Terms] | None = None
) -> Receipt:
    """Never raises. `prepare` may wait for something first, and gives the terms that are left."""
    started = time.monotonic()
    send = partial(_deliver, endpoint, prepare, started)
    # An asker collects the reply itself.
    if prepare is None and may_come_from_a_lead(endpoint):
        send = partial(sending.leads.noting_the_lead, endpoint, send)
    try:
        return send_under(endpoint.alias, request, send, asking=prepare is not None)
    except Error as error:
        return outcome_after(error, endpoint.setup, endpoint.target, request, started)


def hooks_folder(setup: Setup) -> Path:
    """It exists once a hook has been installed, or has run."""
    return setup.state / "hooks"


def may_come_from_a_lead(endpoint: Endpoint) -> bool:
    """Finding the sender takes time. A hook that was added by hand first runs after the turn."""
    if os.path.isdir(hooks_folder(endpoint.setup)):
        return True
    with suppress(Error):
        return any(
            any(map(os.getenv, (harness.hook.session_variable, *harness.shared.variables)))
            for harness in endpoint.registry.harnesses.values()
            if harness.hook
        )
    return False


def _deliver(
    endpoint: Endpoint, prepare: Callable[[Entry], Terms] | None, started: float, request: Request
) -> Receipt:
    setup, entry = endpoint.setup, None
    try:
        terms = request.terms(setup.config.send)
        with sending_now(setup, request.id), ExitStack() as held:
            entry = setup.journal.claim(
                request, pane=endpoint.key, target=endpoint.target, asked=endpoint.asked
            )
            if entry.receipt.id != request.id:  # A broadcast has used the id first.
                held.enter_context(sending_now(setup, entry.receipt.id))
            if entry.final and not (request.durable and entry.receipt.outcome == "stored"):
                return _replayed(endpoint, entry, started)
            if request.durable:
                return sending.stored.store(endpoint, entry, request, terms)
            terms = prepare(entry) if prepare else terms
            deadline = time.monotonic() + terms.wait
            with pane_lock(endpoint.key, deadline):
                return _attempt(endpoint, entry.receipt.id, request, terms, deadline, started)
    except Error as error:
        if entry is None:
            return outcome_after(error, setup, endpoint.target, request, started)
        refusal = receipt_for(error, entry.receipt.id, endpoint.target, started)
        with suppress(Error):
            return setup.journal.turn_away(replace(refusal, time=entry.receipt.time))
        return entry.receipt if entry.receipt.outcome == "unconfirmed" else refusal


def outcome_after(
    error: Error, setup: Setup, target: str, request: Request, started: float
) -> Receipt:
    """An error that comes before the pane is reached doesn't undo what the id has done there."""
    if error.reason is not Reason.ID_CONFLICT and (entry := earlier(setup, target, request)):
        return replace(entry.receipt, replayed=True)
    return receipt_for(error, request.id, target, started)


def earlier(setup: Setup, target: str, request: Request) -> Entry | None:
    """This very message, if it went in or may have."""
    with suppress(Error):
        entries = [each for each in setup.journal.under(request.id) if each.is_of(request)]
        named = [each for each in entries if each.was_sent_to(target)]
        # Another name may mean the same pane: enough for doubt, though not for success.
        found = named or [each for each in entries if each.receipt.outcome == "unconfirmed"]
        return next((each for each in found if each.receipt.outcome not in _UNSENT), None)
    return None


def resolve(setup: Setup, id: str, terms: Terms) -> Receipt:
    """Settle an unconfirmed message if the pane allows, and never paste it again."""
    for waited in looks(stoppable=False):
        # While its sender waits, the journal says only that nothing has been typed so far.
        under_way, entry = is_present(setup.state, _sender_of(id)), setup.journal.find(id)
        if not under_way or (entry and entry.final):
            return _resolve_left(setup, id, replace(terms, wait=max(terms.wait - waited, 0)))
        if waited >= terms.wait or is_called_off():
            break
    return still_trying(id, entry)


def still_trying(id: str, entry: Entry | None) -> Receipt:
    return Receipt(
        id=id,
        outcome="unconfirmed",
        reason=Reason.LOCKED,
        target=entry.receipt.target if entry else "",
        detail="Another command is still sending it. Don't resend it: later, run `fm-deliver "
        f"resolve {as_argument(id)}`.",
    )


def abandon(setup: Setup, id: str, terms: Terms) -> Receipt:
    """Nobody will submit it. What it has left in the composer is erased, now or by a later send."""
    if setup.journal.cancel(id).receipt.outcome != "unconfirmed":
        return setup.journal.get(id).receipt
    receipt, entry = _resolve_left(setup, id, terms), setup.journal.get(id)
    known = receipt.harness in setup.registry.harnesses
    if entry.overtaken or receipt.reason in _NOT_IN_THE_COMPOSER or not known:
        setup.journal.forget_text(id)
    return receipt


def sending_now(setup: Setup, id: str) -> AbstractContextManager[int]:
    """Meanwhile, `resolve` doesn't rule the message out."""
    return present(setup.state, _sender_of(id))


def _sender_of(id: str) -> str:
    return f"the sender of {id}"


def _attempt(
    endpoint: Endpoint, id: str, request: Request, terms: Terms, deadline: float, started: float
) -> Receipt:
    def remaining() -> Terms:
        return replace(terms, wait=max(deadline - time.monotonic(), 0))

    journal = endpoint.journal
    entry = journal.get(id)
    if entry.final:
        return replace(entry.receipt, replayed=True)
    if entry.receipt.outcome == "unconfirmed":
        receipt = recover(endpoint, id, remaining(), own=True)
        if receipt.outcome not in _UNSENT or receipt.reason is Reason.HOOK_REFUSED:
            return receipt
        entry = replace(entry, receipt=receipt)
    for left in journal.left_in(endpoint.key):
        recover(endpoint, left.receipt.id, remaining(), own=False)
    return Driver(endpoint, entry, request.text, remaining()).run(started)


def _replayed(endpoint: Endpoint, entry: Entry, started: float) -> Receipt:
    """A success is no success for the next agent in that pane."""
    if entry.receipt.outcome in ("delivered", "queued") and _holds_another(endpoint, entry):
        cause = (
            f"The id {entry.receipt.id!r} went to another agent, which had that pane earlier. "
            "Nothing was typed this time. Give this message a new id."
        )
        refusal = receipt_for(
            Error(Reason.PANE_REPLACED, cause), entry.receipt.id, endpoint.target, started
        )
        return replace(refusal, detail=cause)
    return replace(entry.receipt, replayed=True)


def _holds_another(endpoint: Endpoint, entry: Entry) -> bool:
    with suppress(Error):
        look = endpoint.look()
        if look.reading.activity == "gone" or entry.occupant.may_be(look.occupant):
            return False
        heir = tables.launches.successor(
            endpoint.journal, endpoint.key, entry.occupant, resumed=True
        )
        return heir != look.occupant
    return False


def _resolve_left(setup: Setup, id: str, terms: Terms) -> Receipt:
    entry, deadline = setup.journal.get(id), time.monotonic() + terms.wait
    if entry.receipt.outcome != "unconfirmed":
        return entry.receipt
    try:
        endpoint = locate(setup, entry.pane)
        with pane_lock(entry.pane, deadline):
            return recover(endpoint, id, terms, own=True)
    except Error as error:
        if error.reason is Reason.LOCKED:
            return setup.journal.get(id).receipt
        with suppress(Error), pane_lock(entry.pane, 0):  # The log outlasts the pane.
            if (receipt := recover_by_log(setup, setup.journal.get(id))).ok:
                return receipt
        return replace(entry.receipt, detail=f"{error.detail} The message is still unconfirmed.")
