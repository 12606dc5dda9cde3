"""The journal's row for each `when`: waiting, then perhaps firing, then ended.

Only the holder of an id's lock changes its row. So a row that has not ended, and whose lock is
free, was left by a process that died. An ending and its event are one transaction.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace

from fm_deliver.delivery import events
from fm_deliver.delivery.journal import Journal
from fm_deliver.delivery.journal_file import explained
from fm_deliver.delivery.lock import lock
from fm_deliver.delivery.pruning import cutoff_for
from fm_deliver.fleet.when_conditions import Subject
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.event import Event
from fm_deliver.model.firing import Firing
from fm_deliver.model.reasons import Reason

NOT_AGAIN = "It won't run again under this id: see what it did, and give a new --id if it should."
_SWEEP_EVERY_SECONDS = 2


class Claim:
    def __init__(self, journal: Journal, id: str) -> None:
        self._journal, self.id = journal, id

    @contextmanager
    def held(self, patience: float) -> Iterator[None]:
        with lock(self._journal.database.state, f"when {self.id}", time.monotonic() + patience):
            yield

    def earlier(self, digest: str | None = None) -> Firing | None:
        """How the id's latest run ended. If it was killed, that is recorded now."""
        database = self._journal.database
        rows = database.query("SELECT * FROM whens WHERE id = ?", self.id)
        if not rows:
            return None
        (row,) = rows
        if digest not in (None, row["digest"]):
            raise InputError(
                Reason.ID_CONFLICT,
                f"The id {self.id!r} was used for another condition, action or directory. "
                "Choose another id.",
            )
        if row["step"] != "ended":
            return self.end(
                _killed(self.id, row["target"], row["step"]), Subject(key=row["target"])
            )
        try:
            return msgspec.json.decode(row["ending"] or "", type=Firing)
        except msgspec.DecodeError:
            raise explained(database.path, sqlite3.DataError("a `when` holds nonsense")) from None

    def is_firing(self) -> bool:
        query = "SELECT 1 FROM whens WHERE id = ? AND step = 'firing'"
        return bool(self._journal.database.query(query, self.id))

    def changed_since(self, moment: float) -> bool:
        query = "SELECT 1 FROM whens WHERE id = ? AND time >= ?"
        return bool(self._journal.database.query(query, self.id, moment))

    def note(self, step: str, digest: str, target: str) -> None:
        """Synced, because what an action does outlives a power cut."""
        with self._journal.database.transaction(synced=True) as connection:
            connection.execute(
                "INSERT OR REPLACE INTO whens (id, digest, target, step, time)"
                " VALUES (?, ?, ?, ?, ?)",
                (self.id, digest, target, step, time.time()),
            )

    def end(self, ending: Firing, subject: Subject) -> Firing:
        event = Event(
            kind="when_ended",
            target=subject.key or None,
            name=subject.name,
            harness=ending.harness,
            id=self.id,
            reason=ending.reason,
            detail=ending.detail,
            data={
                "host": ending.host,
                "outcome": ending.outcome,
                "fired": ending.fired,
                "status": ending.status,
            },
        )
        with self._journal.database.transaction(synced=True) as connection:
            connection.execute(
                "UPDATE whens SET step = 'ended', ending = ?, time = ? WHERE id = ?",
                (msgspec.json.encode(ending).decode(), time.time(), self.id),
            )
            events.record(self._journal, event)
        return ending


def report_killed(journal: Journal) -> None:
    """Record the ending of each `when` whose process has died."""
    for row in journal.database.query("SELECT id FROM whens WHERE step != 'ended'"):
        claim = Claim(journal, row["id"])
        try:
            with claim.held(0):
                claim.earlier()
        except Error as error:
            if error.reason is not Reason.LOCKED:
                raise


class KilledWhens:
    """`report_killed`, as a duty of `watch`."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._due = journal, 0.0

    def tick(self) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _SWEEP_EVERY_SECONDS
            report_killed(self._journal)

    def finish(self) -> None:
        pass


def forget_old(journal: Journal, keep_days: float) -> None:
    """An action whose end was not seen is never forgotten."""
    with journal.database.transaction() as connection:
        connection.execute(
            "DELETE FROM whens WHERE step = 'ended' AND time < ?"
            " AND json_extract(ending, '$.outcome') != 'unconfirmed'",
            (cutoff_for(keep_days),),
        )


def _killed(id: str, target: str, step: str) -> Firing:
    detail = "It was killed while it waited. The action did not run. Start it again."
    ending = Firing(id=id, outcome="deferred", reason=Reason.KILLED, target=target, detail=detail)
    if step == "waiting":
        return ending
    detail = f"It was killed as it fired. The action may have run, or still be running. {NOT_AGAIN}"
    return replace(
        ending, outcome="unconfirmed", reason=Reason.END_NOT_SEEN, fired=True, detail=detail
    )
