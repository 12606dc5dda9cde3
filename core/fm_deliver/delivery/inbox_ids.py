"""The ids of messages that were written to an inbox, and so never typed."""

from fm_deliver.delivery.details import as_argument
from fm_deliver.delivery.journal import Journal
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt


def inbox_receipt(journal: Journal, id: str) -> Receipt | None:
    """None for an id that is unknown, or that a typed message has."""
    if journal.find(id):
        return None
    rows = journal.database.query("SELECT * FROM inbox_ids WHERE id = ?", id)
    if not rows:
        return None
    inbox, record = rows[0]["inbox"], rows[0]["record"]
    repeat = f"`fm-deliver send --inbox --id {as_argument(id)}`"
    return Receipt(
        id=id,
        outcome="stored" if record else "unconfirmed",
        reason=Reason.IN_INBOX if record else Reason.INTERRUPTED,
        target=inbox,
        time=rows[0]["time"],
        detail=f"It is {record} in {inbox}, or in handled/ there once dealt with. Don't resend it."
        if record
        else f"Its record may have been written. Repeat it only as {repeat}.",
    )
