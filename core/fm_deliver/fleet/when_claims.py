"""The journal's row for each `when`: waiting, then perhaps firing, then ended.

Only the holder of an id's lock changes its row. So a row that has not ended, and whose lock is
free, was left by a process that died. An ending and its event are one transaction.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from fm_deliver.fleet.when_conditions import Subject
from fm_deliver.journal import whens
from fm_deliver.journal.messages import Journal
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import Firing
from fm_deliver.places.locks import lock

NOT_AGAIN = "It won't run again under this id: see what it did, and give a new id if it should."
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
        if (row := self.row()) is None:
            return None
        if digest not in (None, row.digest):
            raise InputError(
                Reason.ID_CONFLICT,
                f"The id {self.id!r} was used for another condition, action or directory. "
                "Choose another id.",
            )
        if row.ending is None:
            return self.end(_killed(self.id, row.target, row.step), Subject(key=row.target))
        return row.ending

    def row(self) -> whens.When | None:
        return whens.find(self._journal.database, self.id)

    def note(self, step: whens.Step, digest: str, target: str) -> None:
        whens.note(self._journal.database, self.id, step, digest, target)

    def end(self, ending: Firing, subject: Subject) -> Firing:
        event = Event(
            kind="when_ended",
            target=subject.key or None,
            name=subject.name,
            harness=ending.harness,
            id=self.id,
            reason=ending.reason,
            detail=ending.detail,
            needs_person=not ending.ok and ending.reason is not Reason.INTERRUPTED,
            data={
                "host": ending.host,
                "outcome": ending.outcome,
                "fired": ending.fired,
                "status": ending.status,
            },
        )
        whens.end(self._journal.database, ending, event)
        return ending


def report_killed(journal: Journal) -> None:
    """Record the ending of each `when` whose process has died."""
    for id in whens.unended(journal.database):
        claim = Claim(journal, id)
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


def _killed(id: str, target: str, step: str) -> Firing:
    detail = "It was killed while it waited. The action did not run. Start it again."
    ending = Firing(id=id, outcome="deferred", reason=Reason.KILLED, target=target, detail=detail)
    if step == "waiting":
        return ending
    detail = (
        "It was killed as the action started. The action may have run, or still be running. "
        f"{NOT_AGAIN}"
    )
    return replace(
        ending, outcome="unconfirmed", reason=Reason.END_NOT_SEEN, fired=True, detail=detail
    )
