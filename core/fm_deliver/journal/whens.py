"""The row of each `when`: waiting, then perhaps firing, then ended."""

import time
from typing import Literal

import msgspec

from fm_deliver.journal import events
from fm_deliver.journal.database import Database, as_json
from fm_deliver.journal.pruning import cutoff_for
from fm_deliver.model.event import Event
from fm_deliver.model.result import Firing

Step = Literal["waiting", "firing", "ended"]


class When(msgspec.Struct, frozen=True):
    digest: str
    target: str
    step: Step
    time: float
    ending: Firing | None = None


def find(database: Database, id: str) -> When | None:
    rows = database.query("SELECT * FROM whens WHERE id = ?", id)
    return database.decode(rows[0], When, "ending") if rows else None


def unended(database: Database) -> list[str]:
    return [id for (id,) in database.query("SELECT id FROM whens WHERE step != 'ended'")]


def note(database: Database, id: str, step: Step, digest: str, target: str) -> None:
    """Synced, because what an action does outlives a power cut."""
    with database.transaction(synced=True) as connection:
        connection.execute(
            "INSERT OR REPLACE INTO whens (id, digest, target, step, time) VALUES (?, ?, ?, ?, ?)",
            (id, digest, target, step, time.time()),
        )


def end(database: Database, ending: Firing, event: Event) -> None:
    with database.transaction(synced=True) as connection:
        connection.execute(
            "UPDATE whens SET step = 'ended', ending = ?, time = ? WHERE id = ?",
            (as_json(ending), time.time(), ending.id),
        )
        events.record(database, event)


def forget_old(database: Database, keep_days: float) -> None:
    """An action whose end was not seen is never forgotten."""
    with database.transaction() as connection:
        connection.execute(
            "DELETE FROM whens WHERE step = 'ended' AND time < ?"
            " AND json_extract(ending, '$.outcome') != 'unconfirmed'",
            (cutoff_for(database, keep_days),),
        )
