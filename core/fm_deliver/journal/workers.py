"""Which lead has given work to which pane, and how far it has been told what came of that."""

import time
from collections.abc import Iterable

import msgspec

from fm_deliver.journal.database import Database


class Worker(msgspec.Struct, frozen=True, kw_only=True):
    lead: str
    session: str | None = None
    pane: str
    since: float
    """A turn that ended earlier is not the lead's work."""
    owed: int
    """How many more ends of turns may wake the lead. Only a message adds to it."""
    heard: int
    """The lead is known to have been told of the events up to this one."""
    offered: int = 0
    """The hook has handed over those up to this one."""
    pays: int = 0
    """What that takes from `owed`, once the lead has it."""
    tries: int = 0
    time: float = 0
    """Of the lead's latest message."""


def newest_event(database: Database) -> int:
    rows = database.query("SELECT seq FROM events ORDER BY seq DESC LIMIT 1")
    return int(rows[0]["seq"]) if rows else 0


def add(database: Database, worker: Worker) -> None:
    with database.transaction() as connection:
        connection.execute(
            "INSERT INTO workers (lead, session, pane, since, owed, heard, time)"
            " VALUES (:lead, :session, :pane, :since, :owed, :heard, :time)"
            " ON CONFLICT (lead, pane) DO UPDATE SET owed = owed + :owed, time = :time",
            msgspec.structs.asdict(worker) | {"time": time.time()},
        )


def of(database: Database, lead: str) -> list[Worker]:
    rows = database.query("SELECT * FROM workers WHERE lead = ? ORDER BY pane", lead)
    return [database.decode(row, Worker) for row in rows]


def adopt(database: Database, lead: str, session: str | None) -> None:
    """The workers of an earlier process that was in the same conversation become this lead's."""
    if database.query("SELECT 1 FROM workers WHERE session = ? AND lead != ?", session, lead):
        with database.transaction() as connection:
            query = "UPDATE OR REPLACE workers SET lead = ? WHERE session = ?"
            connection.execute(query, (lead, session))


def offer(database: Database, workers: Iterable[Worker]) -> None:
    with database.transaction(synced=True) as connection:
        connection.executemany(
            "UPDATE workers SET offered = ?, pays = ?, tries = tries + 1"
            " WHERE lead = ? AND pane = ?",
            [(each.offered, each.pays, each.lead, each.pane) for each in workers],
        )


def confirm(database: Database, lead: str) -> None:
    """The lead has what it was offered. A worker that owes it nothing more is forgotten."""
    with database.transaction(synced=True) as connection:
        connection.execute(
            "UPDATE workers SET heard = offered, owed = owed - pays, pays = 0, tries = 0"
            " WHERE lead = ? AND offered > heard",
            (lead,),
        )
        connection.execute("DELETE FROM workers WHERE lead = ? AND owed <= 0", (lead,))


def forget(database: Database, worker: Worker) -> None:
    """Unless it has been given more work since it was read."""
    with database.transaction() as connection:
        connection.execute(
            "DELETE FROM workers WHERE lead = ? AND pane = ? AND owed = ?",
            (worker.lead, worker.pane, worker.owed),
        )
