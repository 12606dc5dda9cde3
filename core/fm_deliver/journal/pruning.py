"""Forgetting what is settled and old. There is no daemon, so each send does a little of it."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from fm_deliver.journal.database import Database
from fm_deliver.journal.marks import Pin, RunRecord
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.errors import Error
from fm_deliver.plugin.files import try_lock

_DAY = 86400
_RECEIPTS_PER_SEND = 8
_RECEIPTS_PER_TRANSACTION = 1000
_SWEEP_EVERY_SECONDS = 3600
_NEWEST = """SELECT (SELECT time FROM messages ORDER BY seq DESC LIMIT 1)
    UNION ALL SELECT max(coalesce(used, time)) FROM messages WHERE text IS NULL
    UNION ALL SELECT max(time) FROM events
    UNION ALL SELECT (SELECT time FROM inbox_ids ORDER BY rowid DESC LIMIT 1)"""
_OLD = "SELECT seq FROM messages WHERE text IS NULL AND coalesce(used, time) < ? LIMIT ?"
_UNNEEDED_LAUNCH = """time < ?1 AND NOT EXISTS
    (SELECT 1 FROM messages WHERE pane = launches.pane AND text IS NOT NULL)"""


def cutoff_for(database: Database, keep_days: float) -> float:
    """What was settled before this time may be forgotten.

    It counts back from the journal's newest record, so merely reading under a wrong clock is safe.
    """
    newest = [moment for (moment,) in database.query(_NEWEST) if moment is not None]
    return float(min(time.time(), max(newest, default=time.time())) - keep_days * _DAY)


def prune_a_little(database: Database, keep_days: float) -> None:
    """Never raises: what a send has done is so, whether or not this works."""
    with suppress(Error, OSError):
        cutoff = cutoff_for(database, keep_days)
        _drop_receipts(database, cutoff, _RECEIPTS_PER_SEND)
        if _take_turn_to_sweep(database.state):
            _drop_launches(database, cutoff)
            _drop_files(database, cutoff)
            prune_records(database, keep_days)


def prune_receipts(database: Database, keep_days: float) -> bool:
    """Drop all that are due, unless the file is damaged or can't be written. True if any went."""
    dropped = False
    with suppress(Error):
        cutoff = cutoff_for(database, keep_days)
        if database.query(_OLD, cutoff, 1):
            database.check()
            while _drop_receipts(database, cutoff, _RECEIPTS_PER_TRANSACTION):
                dropped = True
    return dropped


def prune_records(database: Database, keep_days: float) -> None:
    """Drop a batch from each of the plain tables. An event goes, acknowledged or not."""
    cutoff = cutoff_for(database, keep_days)
    old = (
        ("events", "time", cutoff),
        ("inbox_ids", "time", cutoff),
        ("answers", "time", cutoff),
        ("workers", "time", cutoff),
        ("sightings", "confirmed", min(cutoff, time.time() - _DAY)),
    )
    with suppress(Error):
        for table, column, before in old:
            due = f"SELECT rowid FROM {table} WHERE {column} < ? LIMIT {_RECEIPTS_PER_TRANSACTION}"
            if database.query(due, before):
                with database.transaction() as connection:
                    connection.execute(f"DELETE FROM {table} WHERE rowid IN ({due})", (before,))


def _drop_receipts(database: Database, cutoff: float, most: int) -> bool:
    if not database.query(_OLD, cutoff, 1):
        return False
    with database.transaction() as connection:
        connection.execute(f"DELETE FROM messages WHERE seq IN ({_OLD})", (cutoff, most))
    return True


def _take_turn_to_sweep(state: Path) -> bool:
    stamp = state / "swept"
    with suppress(FileNotFoundError):
        if abs(time.time() - stamp.stat().st_mtime) < _SWEEP_EVERY_SECONDS:
            return False
    stamp.touch(mode=0o600)
    return True


def _drop_launches(database: Database, cutoff: float) -> None:
    """An unsettled message keeps its pane's launches, because it follows a relaunch by them."""
    if not database.query("SELECT 1 FROM launches WHERE time < ? LIMIT 1", cutoff):
        return
    with database.transaction() as connection:
        connection.execute(
            f"DELETE FROM launches WHERE {_UNNEEDED_LAUNCH} AND EXISTS (SELECT 1 FROM launches AS"
            " later WHERE later.pane = launches.pane AND later.seq > launches.seq"
            " AND later.step = 'started' AND later.time < ?1)",
            (cutoff,),
        )
        last_in_quiet_panes = connection.execute(
            f"SELECT * FROM launches WHERE {_UNNEEDED_LAUNCH}"
            " AND seq = (SELECT max(seq) FROM launches AS other WHERE other.pane = launches.pane)"
            " AND NOT EXISTS (SELECT 1 FROM messages WHERE pane = launches.pane"
            " AND outcome IN ('delivered', 'queued', 'unconfirmed'))",
            (cutoff,),
        ).fetchall()
        for row in last_in_quiet_panes:
            recorded = (row["pending"] and row["replaced"]) or row["run"]
            run = msgspec.json.decode(recorded, type=AgentRun)
            # Without a process to ask, a name may still stand for a running agent.
            if not (run.lives() if run.pid else row["name"]):
                connection.execute("DELETE FROM launches WHERE pane = ?", (row["pane"],))


def _drop_files(database: Database, cutoff: float) -> None:
    def pin_is_needed(path: Path) -> bool:
        id = msgspec.json.decode(path.read_bytes(), type=Pin).mark.id
        return bool(database.query("SELECT 1 FROM messages WHERE id = ?", id))

    def run_lives(path: Path) -> bool:
        return msgspec.json.decode(path.read_bytes(), type=RunRecord).run.lives()

    def start_is_awaited(path: Path) -> bool:
        return bool(database.query("SELECT 1 FROM launches WHERE token = ?", path.name))

    # However short `keep_days` is, a file that is being written or used just now stays.
    cutoff = min(cutoff, time.time() - _DAY)
    _drop_old(database.state.glob("logs/messages/*"), cutoff, pin_is_needed)
    _drop_old(database.state.glob("logs/runs/*/*"), cutoff, run_lives)
    _drop_old(database.state.glob("starts/*"), cutoff, start_is_awaited)
    for path in database.state.glob("locks/*"):  # Those of holders that were killed.
        with suppress(OSError), path.open("rb") as file:
            if try_lock(file.fileno()) and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                path.unlink()


def _drop_old(paths: Iterable[Path], cutoff: float, needed: Callable[[Path], bool]) -> None:
    for path in paths:
        with suppress(OSError):
            if path.stat().st_mtime >= cutoff:
                continue
            with suppress(msgspec.DecodeError):
                if needed(path):
                    continue
            path.unlink()
