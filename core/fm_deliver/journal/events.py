"""The journal's events, and how far each consumer has acknowledged them."""

import time

import msgspec

from fm_deliver.journal.database import Database
from fm_deliver.model.errors import InputError
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import with_target
from fm_deliver.model.request import digest_of


def record(database: Database, event: Event, *, key: str | None = None) -> Event | None:
    """Give it its `seq` and `time` and keep it, in the caller's transaction if one is open.

    While an event with the same `key` is kept, nothing is recorded and the result is None.
    """
    data = msgspec.json.encode(event.data).decode()
    detail = with_target(event.detail, event.name or event.target)
    event = msgspec.structs.replace(event, detail=detail)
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


def unacknowledged(
    database: Database, consumer: str, after: int = 0, most: int = -1
) -> list[Event]:
    rows = database.query(
        "SELECT * FROM events WHERE seq >"
        " max(?, coalesce((SELECT acknowledged FROM consumers WHERE name = ?), 0)) ORDER BY seq"
        " LIMIT ?",
        *(after, consumer, most),
    )
    return [database.decode(row, Event, "data") for row in rows]


def own_consumer(*what: object) -> str:
    """A name for a watch's own place in the events. No user can give one with a tab in it."""
    return f"watch\t{digest_of(ascii(what))[:16]}"


def subscribe(database: Database, consumer: str) -> None:
    """A new consumer gets only what is recorded from now on. A known one keeps its place."""
    with database.transaction(synced=True) as connection:
        connection.execute(
            "INSERT OR IGNORE INTO consumers (name, acknowledged)"
            " SELECT ?, coalesce(max(seq), 0) FROM events",
            (consumer,),
        )


def place_of(database: Database, consumer: str) -> int:
    rows = database.query("SELECT acknowledged FROM consumers WHERE name = ?", consumer)
    return int(rows[0][0]) if rows else 0


def was_held(database: Database, pane: str, since: float) -> bool:
    """Whether a failed turn has stopped the pane's queue since then."""
    query = "SELECT 1 FROM events WHERE time >= ? AND kind = 'queue_held' AND target = ?"
    return bool(database.query(f"{query} AND reason = ?", since, pane, Reason.TURN_FAILED))


def acknowledge(database: Database, consumer: str, seq: int, *, synced: bool = False) -> int:
    """A consumer's place never moves back, nor past the newest event. Gives the place."""
    counted = database.query("SELECT seq FROM sqlite_sequence WHERE name = 'events'")
    if not (counted and 0 < seq <= counted[0]["seq"]):
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"No event has had the number {seq}, so nothing was acknowledged. "
            "Give the `seq` of the last event that you handled.",
        )
    with database.transaction(synced=synced) as connection:
        connection.execute(
            "INSERT INTO consumers (name, acknowledged) VALUES (?1, ?2)"
            " ON CONFLICT (name) DO UPDATE SET acknowledged = max(acknowledged, ?2)",
            (consumer, seq),
        )
        query = "SELECT acknowledged FROM consumers WHERE name = ?"
        return int(connection.execute(query, (consumer,)).fetchone()[0])
