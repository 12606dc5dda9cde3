"""One message for many panes. Each gets a send of its own, under an id made from the whole's."""

import shlex
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from fm_deliver import control
from fm_deliver.fleet.audience import Audience, Chosen, choose
from fm_deliver.fleet.fan_out import fan_out
from fm_deliver.fleet.filters import Words, as_tuple
from fm_deliver.journal.messages import Entry, id_conflict
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import EVERYONE, Receipt, WhenBusy, receipt_for
from fm_deliver.model.request import (
    Request,
    SendOptions,
    broadcast_id,
    checked_id,
    limits,
    new_id,
    request_for,
)
from fm_deliver.model.result import Reply
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.names import name_of
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import heeding_signals
from fm_deliver.remote.host import Host
from fm_deliver.sending.signature import signed
from fm_deliver.turns.caller import ancestors

_LONGEST_ID = 180

R = TypeVar("R", bound=Receipt)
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
    past_draft: bool = False,
    id: str | None = None,
    durable: bool = False,
    ttl: float | None = None,
    sender: str | None = None,
    progress: Progress | None = None,
    harness: str | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> list[Receipt]:
    """Send `text` to each agent in `to`. With `all`, send it to every agent but the caller.

    It returns a receipt for each agent. If none can be tried, it returns one receipt with the
    target `*`. `progress` is called with the number of agents done and the total.
    """
    options = SendOptions(
        wait=wait,
        timeout=timeout,
        when_busy=when_busy,
        command=command,
        past_draft=past_draft,
        durable=durable,
        ttl=ttl,
    )
    audience = _audience(to, all, harness, only_harness, only_name, only_activity)
    return _to_all(Receipt, audience, text, id, options, sender, progress, host, setup)


def ask(
    text: str | bytes,
    *,
    to: Words = (),
    all: bool = False,
    only_harness: Words = (),
    only_name: Words = (),
    only_activity: Words = (),
    wait: float | None = None,
    timeout: float | None = None,
    id: str | None = None,
    dialog: float | None = None,
    sender: str | None = None,
    harness: str | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> list[Reply]:
    """Ask several agents at once. Choose them as for `broadcast`, and see `Pane.ask`.

    A repeat with the same `id` collects the replies. It asks only the agents not yet asked.
    """
    audience = _audience(to, all, harness, only_harness, only_name, only_activity)
    options = {"wait": wait, "timeout": timeout, "dialog": dialog}
    return _to_all(Reply, audience, text, id, options, sender, None, host, setup)


def _audience(
    to: Words,
    all: bool,
    harness: str | None,
    only_harness: Words,
    only_name: Words,
    only_activity: Words,
) -> Audience:
    return Audience(
        to=as_tuple(to),
        all=all,
        harness=harness,
        only_harness=as_tuple(only_harness),
        only_name=as_tuple(only_name),
        only_activity=as_tuple(only_activity),
        callers=ancestors() if all else (),
    )


def _to_all(
    kind: type[R],
    audience: Audience,
    text: str | bytes,
    id: str | None,
    options: Mapping[str, object],
    sender: str | None,
    progress: Progress | None,
    host: str | None,
    setup: Setup | None,
) -> list[R]:
    started, id, asking = time.monotonic(), new_id() if id is None else id, kind is Reply
    receipts: list[Receipt] = []
    try:
        with heeding_signals():
            try:
                if len(checked_id(id)) > _LONGEST_ID:
                    detail = f"A broadcast's id has at most {_LONGEST_ID} characters."
                    raise InputError(Reason.BAD_ARGUMENT, detail)
                setup, request = setup or Setup(), request_for(text, id, **options)
                if sender is not None:
                    request = signed(request, sender, setup, remote=host is not None, asking=asking)
                if host is None:
                    receipts = _here(setup, audience, request, progress, asking=asking)
                else:
                    receipts = _on_host(Host(host, setup), audience, request, asking=asking)
            except Error as error:
                receipts = [receipt_for(error, id, EVERYONE, started, host)]
    except KeyboardInterrupt:
        if not receipts:
            raise
        raise BroadcastInterrupted(list(_all_as(kind, receipts))) from None
    return _all_as(kind, receipts)


def _all_as(kind: type[R], receipts: list[Receipt]) -> list[R]:
    return [each if isinstance(each, kind) else kind(**asdict(each)) for each in receipts]


def served(
    setup: Setup, audience: dict[str, Any], asking: bool = False, **fields: Any
) -> list[Receipt]:
    """The far end of a broadcast to another host."""
    return _here(
        setup, msgspec.convert(audience, Audience), request_for(**fields), None, asking=asking
    )


def _on_host(host: Host, audience: Audience, request: Request, *, asking: bool) -> list[Receipt]:
    started, id = time.monotonic(), request.id
    fields = {"audience": msgspec.to_builtins(audience), **request.as_arguments()}
    try:
        if asking:
            return list(host.call("broadcast", list[Reply], asking=True, **fields))
        return host.call("broadcast", list[Receipt], **fields)
    except Error as error:
        if error.outcome != "unconfirmed":
            raise
        advice = (
            f"Repeat it with the id {shlex.quote(id)} to get the receipts. No agent gets the "
            "message twice."
        )
        receipt = receipt_for(error, id, EVERYONE, started, host.name)
        return [replace(receipt, detail=f"{error.detail} {advice}")]


def _here(
    setup: Setup, audience: Audience, request: Request, progress: Progress | None, *, asking: bool
) -> list[Receipt]:
    started, id = time.monotonic(), request.id
    request.terms(setup.config.send)  # A bad limit is one refusal, and not one for each pane.
    limits(setup.config.ask, dialog=request.dialog)
    earlier = {entry.pane: entry for entry in setup.journal.under(id)}
    if not all(entry.is_of(request) for entry in earlier.values()):
        raise id_conflict(id, "other text")
    chosen = choose(setup, audience)
    if asking:  # The question itself may have made an agent busy, so that it no longer fits.
        asked = {key for key, entry in earlier.items() if entry.receipt.ok}
        chosen.members.update({k: pane for k, pane in chosen.passed_over.items() if k in asked})
    members = {
        earlier.pop(key).receipt.id if key in earlier else broadcast_id(id, key): member
        for key, member in chosen.members.items()
    }
    untried = _untried(audience, chosen, earlier, id, started)
    if not (members or untried):
        raise InputError(
            Reason.NO_MATCH,
            "No agent matches. Your own pane is always left out. "
            "`fm-deliver list` shows the agents.",
        )
    tried = fan_out(members, request, progress or (lambda *_: None), asking=asking)
    if asking:
        tried = list(map(_named, _all_as(Reply, tried), members.values()))
    return tried + [_from_log(setup, request, each) if asking else each for each in untried]


def _named(reply: Reply, endpoint: Endpoint) -> Receipt:
    try:
        return replace(reply, name=name_of(endpoint.setup, endpoint, endpoint.look()))
    except Error:
        return reply


def _from_log(setup: Setup, request: Request, receipt: Receipt) -> Receipt:
    """A question that went into a pane that can't be found now is no success without its reply."""
    if not receipt.ok:
        return receipt
    lost = Error(Reason.NO_SERVER, "Its pane can't be found now.")
    reply = control.ask.without_pane(setup, receipt.target, replace(request, id=receipt.id), lost)
    if reply is None:
        detail = f"The message arrived. {lost.detail}"
        return replace(receipt, outcome="unconfirmed", reason=Reason.NO_REPLY, detail=detail)
    return reply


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
            gone = Error(Reason.AGENT_GONE, "Its agent has ended.")
            receipts.append(receipt_for(gone, entry.receipt.id, entry.receipt.target, started))
        else:
            receipts.append(replace(entry.receipt, replayed=True))
    for name, error in missed.items():
        receipts.append(receipt_for(error, broadcast_id(id, name), name, started))
    return receipts
