"""One message for many panes. Each gets a send of its own, under an id made from the whole's."""

import shlex
import time
from collections.abc import Callable, Iterable
from typing import Any, Unpack

import msgspec
from msgspec.structs import replace

from fm_deliver.api.messages import SendOptions
from fm_deliver.api.setup import Setup
from fm_deliver.api.terms import check_ttl, terms_from
from fm_deliver.delivery.journal import Entry, broadcast_id, checked_id, digest_of, new_id
from fm_deliver.delivery.message import clean
from fm_deliver.delivery.send import receipt_for
from fm_deliver.fleet.audience import Audience, Chosen, choose
from fm_deliver.fleet.fanning_out import fan_out
from fm_deliver.fleet.own_pane import callers
from fm_deliver.model.errors import BackendError, Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, WhenBusy

EVERYONE = "*"
"""The target of a receipt that is about the whole broadcast."""
_LONGEST_ID = 180

Words = str | Iterable[str]
Progress = Callable[[int, int], None]


class BroadcastInterrupted(KeyboardInterrupt):
    """Ctrl-C during a broadcast. `receipts` says what became of it in each pane."""

    def __init__(self, receipts: list[Receipt]) -> None:
        super().__init__()
        self.receipts = receipts


def broadcast(
    text: str | bytes,
    *,
    to: Words = (),
    all: bool = False,
    only_harness: Words = (),
    only_name: Words = (),
    only_activity: Words = (),
    wait: float | None = None,
    timeout: float | None = None,
    when_busy: WhenBusy | None = None,
    command: bool = False,
    id: str | None = None,
    durable: bool = False,
    ttl: float | None = None,
    sender: str | None = None,
    progress: Progress | None = None,
    harness: str | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> list[Receipt]:
    """Send `text` once to each pane in `to`, and with `all` to every agent but the caller.

    There is a receipt for each pane. If none can be tried, there is one, whose target is `*`.
    `progress` is called with the number of panes that are done, and the number in all.
    """
    started = time.monotonic()
    id = new_id() if id is None else id
    options = SendOptions(
        wait=wait, timeout=timeout, when_busy=when_busy, command=command, durable=durable, ttl=ttl
    )
    audience = Audience(
        to=_words(to),
        all=all,
        harness=harness,
        only_harness=_words(only_harness),
        only_name=_words(only_name),
        only_activity=_words(only_activity),
        callers=callers() if all else (),
    )
    try:
        if len(checked_id(id)) > _LONGEST_ID:
            detail = f"A broadcast's id has at most {_LONGEST_ID} characters."
            raise InputError(Reason.BAD_ARGUMENT, detail)
        if sender is not None:
            from fm_deliver.api.signature import signed

            text = signed(text, sender, setup, command=command, remote=host is not None)
        if host is not None:
            return _on_host(host, setup, audience, clean(text), id, options)
        return _here(setup or Setup(), audience, clean(text), id, options, progress)
    except Error as error:
        return [replace(receipt_for(error, id, EVERYONE, started), host=host)]


def served(
    setup: Setup, audience: dict[str, Any], text: str, id: str, **options: Unpack[SendOptions]
) -> list[Receipt]:
    """The far end of a broadcast to another host."""
    return _here(setup, msgspec.convert(audience, Audience), text, id, options, None)


def _words(given: Words) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _on_host(
    name: str, setup: Setup | None, audience: Audience, text: str, id: str, options: SendOptions
) -> list[Receipt]:
    from fm_deliver.api.hosts.host import Host

    host, started = Host(name, setup), time.monotonic()

    def in_doubt(reason: Reason, cause: str) -> list[Receipt]:
        receipt = receipt_for(BackendError(reason, "", maybe_written=True), id, EVERYONE, started)
        advice = f"The same command with --id {shlex.quote(id)} gives the receipts, and no doubles."
        return [replace(receipt, host=name, detail=f"{cause} {advice}")]

    fields = msgspec.to_builtins(audience)
    try:
        return host.call("broadcast", list[Receipt], audience=fields, text=text, id=id, **options)
    except Error as error:
        if error.outcome != "unconfirmed":
            raise
        return in_doubt(error.reason, error.detail)
    except KeyboardInterrupt:
        cause = "Interrupted. A host finishes what it was asked."
        raise BroadcastInterrupted(in_doubt(Reason.INTERRUPTED, cause)) from None


def _here(
    setup: Setup,
    audience: Audience,
    text: str,
    id: str,
    options: SendOptions,
    progress: Progress | None,
) -> list[Receipt]:
    started = time.monotonic()
    terms_from(
        setup.config.send,
        wait=options.get("wait"),
        timeout=options.get("timeout"),
        when_busy=options.get("when_busy"),
    )
    check_ttl(options.get("ttl"), durable=options.get("durable", False))
    earlier = _earlier(setup, id, text, options.get("command", False))
    chosen = choose(setup, audience)
    members = {
        earlier.pop(key).receipt.id if key in earlier else broadcast_id(id, key): member
        for key, member in chosen.members.items()
    }
    untried = _untried(audience, chosen, earlier, id, started)
    if not (members or untried):
        raise InputError(
            Reason.NO_MATCH,
            "No agent matches; --all leaves out the caller's own pane. "
            "`fm-deliver list` shows the agents.",
        )
    receipts, interrupted = fan_out(setup, members, text, options, progress or (lambda *_: None))
    if interrupted:
        raise BroadcastInterrupted(receipts + untried)
    return receipts + untried


def _earlier(setup: Setup, id: str, text: str, command: bool) -> dict[str, Entry]:
    """What was sent under this id, alone or in a broadcast, by pane."""
    entries = {entry.pane: entry for entry in setup.journal.under(id)}
    message = (digest_of(text), command)
    if any((entry.digest, entry.command) != message for entry in entries.values()):
        detail = f"The id {id!r} was used for other text. Choose another id."
        raise InputError(Reason.ID_CONFLICT, detail)
    return entries


def _untried(
    audience: Audience, chosen: Chosen, earlier: dict[str, Entry], id: str, started: float
) -> list[Receipt]:
    """A pane that can't be found now, or no longer fits, keeps what the id has done there."""
    missed = dict(chosen.missed)
    receipts = []
    for key, entry in earlier.items():
        names = {entry.asked, entry.pane, entry.receipt.target} & missed.keys()
        unsent = entry.receipt.outcome in ("deferred", "failed")
        seen = key in chosen.passed_over
        if not (audience.all or seen or names) or (unsent and names):
            continue
        for name in names:
            del missed[name]
        if unsent and not (seen or chosen.missed):
            gone = Error(Reason.AGENT_GONE, "Its agent has gone.")
            receipts.append(receipt_for(gone, entry.receipt.id, entry.receipt.target, started))
        else:
            receipts.append(replace(entry.receipt, replayed=True))
    for name, error in missed.items():
        receipts.append(receipt_for(error, broadcast_id(id, name), name, started))
    return receipts
