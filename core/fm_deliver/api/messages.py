"""Messages by target and by id, for callers that hold no `Pane`."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, TypedDict

from msgspec.structs import replace

from fm_deliver.api.pane import Pane, far_pane
from fm_deliver.api.setup import Setup
from fm_deliver.api.targets import locate
from fm_deliver.api.terms import terms_from
from fm_deliver.delivery import send as delivery
from fm_deliver.delivery.journal import digest_of, new_id
from fm_deliver.delivery.lock import lock
from fm_deliver.delivery.message import clean
from fm_deliver.delivery.witness import Witness
from fm_deliver.model.errors import Error
from fm_deliver.model.receipt import Outcome, Receipt, WhenBusy

if TYPE_CHECKING:
    from fm_deliver.api.moments import Moment


class SendOptions(TypedDict, total=False):
    wait: float | None
    timeout: float | None
    when_busy: WhenBusy | None
    command: bool
    durable: bool
    ttl: float | None


def send(
    target: str,
    text: str | bytes,
    *,
    wait: float | None = None,
    timeout: float | None = None,
    when_busy: WhenBusy | None = None,
    command: bool = False,
    id: str | None = None,
    durable: bool = False,
    ttl: float | None = None,
    sender: str | None = None,
    harness: str | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> Receipt:
    """`attach` and `Pane.send` in one. Here a bad target or config is a receipt as well."""
    options = SendOptions(
        wait=wait, timeout=timeout, when_busy=when_busy, command=command, durable=durable, ttl=ttl
    )
    if host is not None:
        from fm_deliver.api.hosts.messages import Message

        message = Message(host, target, id, setup)
        return message.deliver("send", Receipt, text, harness=harness, sender=sender, **options)
    started = time.monotonic()
    id = new_id() if id is None else id
    try:
        setup = setup or Setup()
        if far := far_pane(setup, target, harness):
            return far.send(text, id=id, sender=sender, **options)
        if sender is not None:
            from fm_deliver.api.signature import signed

            text = signed(text, sender, setup, command=command, remote=False)
        pane = Pane(setup, locate(setup, target, harness), asked=target)
    except Error as error:
        # A pane that can't be found now doesn't undo what this id has already done there.
        earlier = recorded_receipt(setup, id, target, text) if setup else None
        if earlier and earlier.outcome not in ("failed", "deferred"):
            return replace(earlier, replayed=True)
        return delivery.receipt_for(error, id, target, started)
    return pane.send(text, id=id, **options)


def resolve(
    id: str,
    *,
    wait: float | None = None,
    timeout: float | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> Receipt:
    """Settle an unconfirmed message without pasting it again. Any other keeps its receipt."""
    if host is not None:
        from fm_deliver.api.hosts import messages

        return messages.resolve(host, id, setup, wait=wait, timeout=timeout)
    from fm_deliver.delivery.inbox_ids import inbox_receipt

    setup = setup or Setup()
    if in_inbox := inbox_receipt(setup.journal, id):
        return in_inbox
    entry = setup.journal.get(id)
    if entry.receipt.outcome != "unconfirmed":
        return entry.receipt
    try:
        terms = terms_from(setup.config.send, wait=wait, timeout=timeout)
        return delivery.resolve(locate(setup, entry.pane), setup.journal, id, terms)
    except Error as error:
        # The log outlasts the pane.
        with suppress(Error), lock(setup.state, entry.pane, time.monotonic()):
            witness = Witness(setup.registry, setup.state, id)
            if (
                receipt := delivery.resolve_by_log(setup.journal, setup.journal.get(id), witness)
            ).ok:
                return receipt
        return replace(entry.receipt, detail=f"{error.detail} The message is still unconfirmed.")


def log(
    *,
    target: str | None = None,
    outcome: Outcome | Iterable[Outcome] | None = None,
    since: "Moment | None" = None,
    until: "Moment | None" = None,
    limit: int | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> list[Receipt]:
    """The receipts that fit every filter, oldest first; with `limit`, that many of the newest.

    `target` may be a name, or a pane that has gone. A time is text such as `2h` or `2026-12-01`,
    a `datetime`, a `timedelta` before now, or seconds since the epoch. `until` is not included.
    """
    if host is None and target and (far := far_pane(setup := setup or Setup(), target)):
        host, target = far.host, far.target
    if host is not None:
        from fm_deliver.api.hosts import messages

        return messages.log(host, setup, outcome, since, until, target=target, limit=limit)
    from fm_deliver.api.history import receipts

    return receipts(
        setup or Setup(), target=target, outcome=outcome, since=since, until=until, limit=limit
    )


def recorded_receipt(setup: Setup, id: str, target: str, text: str | bytes) -> Receipt | None:
    """How far this very message has got, for a sender that could not see its pane through."""
    with suppress(Error):
        digest = digest_of(clean(text))
        entries = [entry for entry in setup.journal.under(id) if entry.digest == digest]
        named = [e for e in entries if e.was_sent_to(target)]
        # Another name may mean the same pane: enough for doubt, though not for success.
        if found := named or [e for e in entries if e.receipt.outcome == "unconfirmed"]:
            return found[0].receipt
    return None
