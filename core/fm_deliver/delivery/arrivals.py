"""The event for a stored message that has gone in. It shares the receipt's transaction."""

from fm_deliver.delivery import events
from fm_deliver.delivery.journal import Journal
from fm_deliver.model.event import Event
from fm_deliver.model.receipt import Receipt

_WHERE = (
    "SELECT pane, (SELECT name FROM launches WHERE pane = messages.pane"
    " AND run = messages.occupant ORDER BY seq DESC LIMIT 1) FROM messages WHERE id = ?"
)


def record_arrival(journal: Journal, receipt: Receipt) -> None:
    ((pane, name),) = journal.database.query(_WHERE, receipt.id)
    event = Event(
        kind="message_delivered",
        target=pane,
        name=name,
        harness=receipt.harness,
        id=receipt.id,
        reason=receipt.reason,
        detail=receipt.detail,
        data={"outcome": receipt.outcome},
    )
    events.record(journal, event)
