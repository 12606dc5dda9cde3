"""What the journal knows of each inbox's doorbell, so that a new `watch` goes on from there."""

import time

import msgspec

from fm_deliver.crew.doorbell import Unread
from fm_deliver.delivery.journal import Journal
from fm_deliver.model.reasons import Reason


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
