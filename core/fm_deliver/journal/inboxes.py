"""What is known of tasks' inboxes: ids of records, answered decisions and doorbells."""

import time
from contextlib import suppress

import msgspec
from msgspec import Struct

from fm_deliver.journal.messages import Journal
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, as_argument


class Unread(Struct, frozen=True):
    name: str
    written: float
    """By the clock of the inbox's host."""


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


class Counts(msgspec.Struct, kw_only=True):
    record: Unread
    since: float
    """When the wait for the next step began."""
    rings: int = 0
    deferrals: int = 0
    escalated: bool = False


class Bell:
    def __init__(self, journal: Journal, inbox: str) -> None:
        self._database, self._inbox, self._read = journal.database, inbox, time.time()
        rows = self._database.query("SELECT * FROM doorbells WHERE inbox = ?", inbox)
        obstacle, counts = (rows[0]["obstacle"], rows[0]["counts"]) if rows else (None, None)
        self.known = bool(rows)
        self.obstacle: str | None = obstacle
        self.counts = msgspec.json.decode(counts, type=Counts) if counts else None

    def note_ring(self, obstacle: Reason | None) -> None:
        self.obstacle = obstacle
        self._change(
            "INSERT INTO doorbells (inbox, obstacle, noted) VALUES (?1, ?2, ?3)"
            " ON CONFLICT (inbox) DO UPDATE SET obstacle = ?2, noted = ?3",
            *(obstacle, time.time()),
        )

    def save(self, counts: Counts) -> None:
        self._change(
            "INSERT INTO doorbells (inbox, counts, noted) VALUES (?1, ?2, 0)"
            " ON CONFLICT (inbox) DO UPDATE SET counts = ?2",
            msgspec.json.encode(counts).decode(),
        )

    def forget(self) -> None:
        """Unless a sender has rung since this was read."""
        self._change("DELETE FROM doorbells WHERE inbox = ? AND noted <= ?", self._read)

    def _change(self, statement: str, *values: object) -> None:
        with self._database.transaction() as connection:
            connection.execute(statement, (self._inbox, *values))


def inboxes_rung(journal: Journal) -> set[str]:
    return {row["inbox"] for row in journal.database.query("SELECT inbox FROM doorbells")}


class IdClaim(msgspec.Struct, frozen=True):
    inbox: str
    digest: str
    highest: int
    record: str | None


def has_inbox_id(journal: Journal, id: str) -> bool:
    return bool(journal.database.query("SELECT 1 FROM inbox_ids WHERE id = ?", id))


def claim_id(journal: Journal, id: str, inbox: str, digest: str, highest: int) -> IdClaim:
    """The id's first claim, which may be this one."""
    with journal.database.transaction(synced=True) as connection:
        connection.execute(
            "INSERT INTO inbox_ids (id, inbox, digest, highest, time) VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET time = excluded.time",
            (id, inbox, digest, highest, time.time()),
        )
        (row,) = journal.database.query("SELECT * FROM inbox_ids WHERE id = ?", id)
    return journal.database.decode(row, IdClaim)


def note_record(journal: Journal, id: str, inbox: str, digest: str, record: str | None) -> None:
    """Never raises. The sender's host notes it too, so that `resolve` knows every id there."""
    highest = int(record.partition(".")[0]) - 1 if record else 0
    with suppress(Error), journal.database.transaction() as connection:
        connection.execute(
            "INSERT INTO inbox_ids (id, inbox, digest, highest, record, time)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
            " ON CONFLICT (id) DO UPDATE SET record = coalesce(record, ?5) WHERE inbox = ?2",
            (id, inbox, digest, highest, record, time.time()),
        )


def records_since(journal: Journal, claim: IdClaim) -> set[str | None]:
    query = "SELECT record FROM inbox_ids WHERE inbox = ? AND highest >= ?"
    return {record for (record,) in journal.database.query(query, claim.inbox, claim.highest)}


def answered(journal: Journal, id: str) -> set[str]:
    """The keys of the decisions that this message has closed."""
    return {key for (key,) in journal.database.query("SELECT key FROM answers WHERE id = ?", id)}


def note_answers(journal: Journal, id: str, keys: list[str]) -> None:
    with suppress(Error), journal.database.transaction() as connection:
        rows = [(id, key, time.time()) for key in keys]
        connection.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", rows)
