"""Stored messages, for their owner: count them, read one back, drop one."""

import time
from typing import Literal

from msgspec import Struct

from fm_deliver.api.setup import Setup
from fm_deliver.delivery.details import as_argument
from fm_deliver.delivery.inbox_ids import inbox_receipt
from fm_deliver.delivery.lock import lock
from fm_deliver.delivery.outbox import Outbox
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import EXIT_CODES, Receipt

_LOCK_SECONDS = 60
_DROPPED = "The message was cancelled, and never sent."


class Cancellation(Struct, frozen=True, kw_only=True):
    id: str
    outcome: Literal["done", "failed", "unconfirmed"]
    """`done` if the message was not sent and never will be. Else `failed` or `unconfirmed`."""
    reason: Reason
    target: str
    host: str | None = None
    detail: str

    @property
    def exit_code(self) -> int:
        return 0 if self.outcome == "done" else EXIT_CODES[self.outcome]

    @property
    def ok(self) -> bool:
        return self.exit_code == 0


def cancel(id: str, *, host: str | None = None, setup: Setup | None = None) -> Cancellation:
    """Drop a stored message and its text. A delivery that is under way is finished first."""
    if host is not None:
        from fm_deliver.api.hosts.host import Host

        return Host(host, setup).call("cancel", Cancellation, id=id)
    setup = setup or Setup()
    journal, outbox = setup.journal, Outbox(setup.journal)
    if posted := inbox_receipt(journal, id):
        return Cancellation(
            id=id,
            outcome="failed" if posted.ok else "unconfirmed",
            reason=posted.reason,
            target=posted.target,
            detail=f"A message in an inbox can't be cancelled. {posted.detail}",
        )
    pane = journal.get(id).pane
    if journal.is_durable(id):
        try:
            with lock(setup.state, pane, time.monotonic() + _LOCK_SECONDS):
                if journal.get(id).receipt.outcome == "unconfirmed":
                    outbox.release(id)
                elif journal.is_durable(id):
                    outbox.drop(id, Reason.CANCELLED, _DROPPED)
        except Error as error:
            if error.reason is not Reason.LOCKED:
                raise
            detail = "A sender still holds the pane, so nothing was cancelled. Try again."
            raise Error(Reason.LOCKED, detail) from error
    return _cancellation(journal.get(id).receipt)


def stored_text(id: str, *, host: str | None = None, setup: Setup | None = None) -> str:
    """The text of a message that is not settled yet."""
    if host is not None:
        from fm_deliver.api.hosts.host import Host

        return Host(host, setup).call("stored_text", str, id=id)
    entry = (setup or Setup()).journal.get(id)
    if entry.text is None:
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"The message {id!r} is settled ({entry.receipt.outcome}), so its text is not kept.",
        )
    return entry.text


def stored_counts(*, host: str | None = None, setup: Setup | None = None) -> dict[str, int]:
    """How many stored messages wait for each pane, by its target with backend and server."""
    if host is not None:
        from fm_deliver.api.hosts.host import Host

        return Host(host, setup).call("stored_counts", dict[str, int])
    return Outbox((setup or Setup()).journal).waiting()


def _cancellation(receipt: Receipt) -> Cancellation:
    outcome: Literal["done", "failed", "unconfirmed"] = "failed"
    if receipt.reason is Reason.CANCELLED:
        outcome, detail = "done", _DROPPED
    elif receipt.outcome == "unconfirmed":
        outcome = "unconfirmed"
        detail = (
            "It won't be typed again, but it may have gone in, or be in the composer. "
            f"Look at the pane, then run `fm-deliver resolve {as_argument(receipt.id)}`."
        )
    elif receipt.outcome in ("delivered", "queued"):
        detail = f"It is too late: the message was {receipt.outcome}."
    else:
        detail = "Nothing was cancelled: the message was not stored."
    return Cancellation(
        id=receipt.id, outcome=outcome, reason=receipt.reason, target=receipt.target, detail=detail
    )
