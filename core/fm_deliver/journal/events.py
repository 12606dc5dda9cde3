"""The journal's events, and how far each consumer has acknowledged them."""

import time

import msgspec

from fm_deliver.journal.database import Database
from fm_deliver.model.errors import InputError
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason


def record(database: Database, event: Event, *, key: str | None = None) -> Event | None:
    """Give it its `seq` and `time` and keep it, in the caller's transaction if one is open.

    While an event with the same `key` is kept, nothing is recorded and the result is None.
    """
    data = msgspec.json.encode(event.data).decode()
    with database.transaction(synced=True) as connection:
        if key is not None and database.query("SELECT 1 FROM events WHERE key = ?", key):
            return None
        now = time.time()
        seq = connection.execute(
            "INSERT INTO events"
            " (key, time, kind, target, name, harness, id, reason, detail, needs_person, data)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(key, now, event.kind, event.target, event.name, event.harness),
                *(event.id, event.reason, event.detail, event.needs_person, data),
            ),
        ).lastrowid
    return msgspec.structs.replace(event, seq=seq, time=now)


def unacknowledged(database: Database, consumer: str, after: int = 0) -> list[Event]:
    rows = database.query(
        "SELECT * FROM events WHERE seq >"
        " max(?, coalesce((SELECT acknowledged FROM consumers WHERE name = ?), 0)) ORDER BY seq",
        *(after, consumer),
    )
    return [database.decode(row, Event, "data") for row in rows]


def acknowledge(database: Database, consumer: str, seq: int) -> int:
    """A consumer's place never moves back, nor past the newest event. Gives the place."""
    counted = database.query("SELECT seq FROM sqlite_sequence WHERE name = 'events'")
    if not (counted and 0 < seq <= counted[0]["seq"]):
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"No event has had the number {seq}, so nothing was acknowledged. "
            "Give the `seq` of the last event that you handled.",
        )
    with database.transaction() as connection:
        connection.execute(
            "INSERT INTO consumers (name, acknowledged) VALUES (?1, ?2)"
            " ON CONFLICT (name) DO UPDATE SET acknowledged = max(acknowledged, ?2)",
            (consumer, seq),
        )
        query = "SELECT acknowledged FROM consumers WHERE name = ?"
        return int(connection.execute(query, (consumer,)).fetchone()[0])
