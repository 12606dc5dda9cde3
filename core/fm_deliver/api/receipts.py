"""Messages by their id, and the list of receipts. Their panes need not exist any more."""

import math
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Literal, get_args

from msgspec.structs import replace

from fm_deliver import remote
from fm_deliver.journal import launches
from fm_deliver.journal.inboxes import inbox_receipt
from fm_deliver.journal.messages import SentTo
from fm_deliver.journal.outbox import Outbox
from fm_deliver.journal.pruning import prune_receipts
from fm_deliver.model.durations import seconds_in
from fm_deliver.model.errors import BackendError, Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Outcome, Receipt, as_argument, receipt_for
from fm_deliver.model.request import Terms, limits
from fm_deliver.model.result import Cancellation
from fm_deliver.model.target import could_mean, parse_target
from fm_deliver.places import aliases
from fm_deliver.places.find import checked_word, locate
from fm_deliver.places.locks import is_watched
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import heeding_signals, looks
from fm_deliver.sending import send

Moment = str | datetime | timedelta | float
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?"
_MOST_ROWS = 2**63 - 1


def resolve(
    id: str,
    *,
    wait: float | None = None,
    timeout: float | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> Receipt:
    """Find out whether an unconfirmed message arrived. It is never typed again.

    For any other message, this returns the receipt that it already has.
    """
    started, setup = time.monotonic(), setup or Setup()
    with heeding_signals():
        if host is None:
            posted = inbox_receipt(setup.journal, id)
            if posted is not None:
                return posted
            try:
                terms = _terms(setup, wait, timeout)
            except InputError as error:  # Exit 1 would say that the message never went in.
                receipt = setup.journal.get(id).receipt
                if receipt.outcome != "unconfirmed":
                    raise
                return replace(receipt, detail=f"{error.detail} The message is still unconfirmed.")
            return send.resolve(setup, id, terms)
        try:
            far = remote.host.Host(host, setup)
            return far.call("resolve", Receipt, id=id, wait=wait, timeout=timeout)
        except Error as error:
            if error.outcome == "failed":
                raise
            # `deferred` would tell a script that the message never went in.
            doubt = BackendError(error.reason, error.detail, maybe_written=True)
            return receipt_for(doubt, id, "", started, host)


def served_resolve(
    setup: Setup, id: str, wait: float | None = None, timeout: float | None = None
) -> Receipt:
    """A request outlives its connection, and may not have come as far as the journal."""
    limit = _terms(setup, wait, timeout).wait
    requests = (("send", id), ("ask", id), ("broadcast", id), ("broadcast", id.rpartition(".")[0]))
    for waited in looks():
        running = any(remote.server.under_way(setup.state, *request) for request in requests)
        entry = setup.journal.find(id)
        if not running or (entry and entry.final):
            break
        if waited >= limit:
            return send.still_trying(id, entry)
    return resolve(id, wait=wait, timeout=timeout, setup=setup)


def cancel(id: str, *, host: str | None = None, setup: Setup | None = None) -> Cancellation:
    """Cancel a message that has not arrived yet. Its stored text is deleted."""
    setup = setup or Setup()
    if host is not None:
        return remote.host.Host(host, setup).call("cancel", Cancellation, id=id)
    posted, task = inbox_receipt(setup.journal, id), Outbox(setup.journal).is_task(id)
    with heeding_signals():
        receipt = send.abandon(setup, id, _terms(setup, None, None)) if posted is None else posted
    outcome: Literal["done", "failed", "unconfirmed"] = "failed" if receipt.ok else "unconfirmed"
    if posted is not None:
        detail = f"A message in an inbox can't be cancelled. {posted.detail}"
    elif receipt.ok and task:
        outcome = "done"
        detail = "The task is off the queue. It was already sent, so any work on it goes on."
    elif receipt.ok:
        detail = f"It is too late to cancel: the message was {receipt.outcome}."
    elif receipt.outcome == "unconfirmed":
        detail = (
            "It won't be typed again, but it may have arrived, or still be in the input box. "
            f"Look at the pane, then run `fm-deliver resolve {as_argument(id)}`."
        )
    else:
        outcome, detail = "done", "The message was cancelled, and never sent."
    return Cancellation(
        id=id, outcome=outcome, reason=receipt.reason, target=receipt.target, detail=detail
    )


def stored_text(id: str, *, host: str | None = None, setup: Setup | None = None) -> str:
    """Get the text of a message that is still stored or unconfirmed."""
    if host is not None:
        return remote.host.Host(host, setup).call("stored_text", str, id=id)
    entry = (setup or Setup()).journal.get(id)
    if entry.text is None:
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"The message {id!r} is finished with ({entry.receipt.outcome}), so its text is no "
            "longer kept.",
        )
    return entry.text


def stored_counts(*, host: str | None = None, setup: Setup | None = None) -> dict[str, int]:
    """Count the stored messages that wait for each pane. The keys are full targets."""
    if host is not None:
        return remote.host.Host(host, setup).call("stored_counts", dict[str, int])
    return Outbox((setup or Setup()).journal).waiting()


def watched(*, host: str | None = None, setup: Setup) -> bool:
    """Whether a watch runs, which would deliver stored messages."""
    if host is not None:
        return remote.host.Host(host, setup).call("watched", bool)
    return is_watched(setup.state)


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
    """List the receipts of past messages that match every filter, oldest first.

    `limit` keeps only that many of the newest. `target` may be a name, or a pane that has gone. A
    time is text such as `2h` or `2026-12-01`, a `datetime`, a `timedelta` before now, or seconds
    since the epoch. `until` is not included.
    """
    setup, outcomes = (
        setup or Setup(),
        [outcome] if isinstance(outcome, str) else list(outcome or ()),
    )
    first, last = (None if each is None else epoch_seconds(each) for each in (since, until))
    if target is not None and host is None:
        found = aliases.find(setup.registry, checked_word(target))
        if found and found.alias.host is not None:
            host, target = found.alias.host, found.alias.target
    between = (-math.inf if first is None else first, math.inf if last is None else last)
    if between[0] >= between[1]:
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"No time lies between {since} and {until}. `since` is the earlier one, and a date "
            "means the start of that day.",
        )
    if host is not None:  # The times have been read here, in the user's own zone.
        filters = {"target": target, "outcome": outcomes, "since": first, "until": last}
        return remote.host.Host(host, setup).call("log", list[Receipt], limit=limit, **filters)
    if limit is not None and not (isinstance(limit, int) and 0 <= limit <= _MOST_ROWS):
        raise InputError(Reason.BAD_ARGUMENT, "The limit is a whole number, 0 or more.")
    for each in outcomes:
        if each not in get_args(Outcome):
            known = ", ".join(get_args(Outcome))
            raise InputError(Reason.BAD_ARGUMENT, f"{each!r} is not an outcome. Use {known}.")
    sent_to = None if target is None else _sent_to(setup, target)
    read = partial(
        setup.journal.receipts, limit, between=between, outcomes=outcomes, sent_to=sent_to
    )
    # Read first, so that a journal with nonsense in it is refused before it is changed.
    receipts = read()
    return (
        read()
        if prune_receipts(setup.journal.database, setup.config.journal.keep_days)
        else receipts
    )


def epoch_seconds(moment: Moment) -> float:
    """A length of time means that long ago. A date or time with no zone is local."""
    with suppress(ValueError, OverflowError, OSError):
        match moment:
            case timedelta():
                return time.time() - moment.total_seconds()
            case datetime():
                return moment.timestamp()
            case int() | float():
                return datetime.fromtimestamp(moment).timestamp()
            case str() if (age := seconds_in(moment)) is not None:
                return time.time() - age
            case str() if re.fullmatch(_DATE, moment.strip()):
                return datetime.fromisoformat(moment.strip()).timestamp()
    raise InputError(
        Reason.BAD_ARGUMENT,
        f"{moment!r} is not a time. Give an age in s, m, h, d or w (2h, 1h30m), a date "
        "(2026-12-01), or a date and time (2026-12-01T09:30, 2026-12-01T09:30+01:00).",
    )


def _terms(setup: Setup, wait: float | None, timeout: float | None) -> Terms:
    given = limits(setup.config.send, wait=wait, timeout=timeout)
    return Terms(wait=given.wait, timeout=given.timeout, when_busy=given.when_busy)


def _sent_to(setup: Setup, word: str) -> SentTo:
    backends = setup.registry.backends
    wanted = parse_target(word, backends)
    if launches.latest_named(setup.journal, word):
        return SentTo(asked=word, name=word)
    with suppress(Error):
        endpoint = locate(setup, word)
        endpoint.backend.capture(endpoint.address)
        return SentTo([endpoint.key], asked=None if endpoint.address == wanted.address else word)
    panes = [key for key in setup.journal.panes() if could_mean(wanted, key, backends)]
    return SentTo(panes, asked=word, shown=word)
