"""What becomes of a stored message, as events. Each kind is recorded once for a message."""

from fm_deliver.control import launches
from fm_deliver.delivery import events
from fm_deliver.delivery.journal import Journal
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt

_KINDS = {
    "stored": "message_held",
    "unconfirmed": "message_unconfirmed",
}


def record_receipt(journal: Journal, pane: str, receipt: Receipt) -> None:
    if receipt.outcome in ("delivered", "queued"):
        return  # The journal recorded that event along with the receipt.
    failure = "message_expired" if receipt.reason is Reason.EXPIRED else "message_failed"
    kind = _KINDS.get(receipt.outcome, failure)
    launch = launches.latest_in(journal, pane)
    running = launch and launch.run.lives()
    event = Event(
        kind=kind,
        target=pane,
        name=launch.name if launch and running else None,
        harness=receipt.harness,
        id=receipt.id,
        reason=receipt.reason,
        detail=receipt.detail,
        data={"outcome": receipt.outcome},
    )
    # An id can be used again once its receipt has been pruned.
    events.record(journal, event, key=f"{kind} {receipt.time!r} {receipt.id}")
