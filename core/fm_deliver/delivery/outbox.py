"""Each pane's line of durable messages.

A message is in the outbox from before its first attempt until it is settled. It waits in line
while it is `stored`, or `unconfirmed` and may yet be recovered. One that can't go on leaves the
line, keeps its text, and is reported.
"""

import time
from typing import Literal

import msgspec

from fm_deliver.delivery.database import as_json
from fm_deliver.delivery.details import as_argument
from fm_deliver.delivery.endpoint import AgentRun
from fm_deliver.delivery.journal import Journal, stored_detail
from fm_deliver.delivery.progress import Terms
from fm_deliver.model.reasons import Reason

_ROWS = "FROM outbox CROSS JOIN messages USING (id)"
_JSON = ("addressee", "terms")


class Addressee(msgspec.Struct, frozen=True, kw_only=True):
    run: AgentRun
    harness: str | None = None
    """None until the agent has been recognised."""
    named: bool = False
    """The sender said which harness it is."""


class Stored(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    addressee: Addressee
    terms: Terms
    expires: float | None = None
    state: Literal["waiting", "unreported", "reported"] = "waiting"


def how_to_cancel(id: str) -> str:
    """Ends the detail of a message that was given up, for as long as its text is kept."""
    word = as_argument(id)
    return (
        f" `fm-deliver cancel --show {word}` prints its text, "
        f"and `fm-deliver cancel {word}` drops it."
    )


class Outbox:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._database = journal, journal.database

    def add(self, stored: Stored, text: str, reason: Reason) -> bool:
        """Put a claimed message last in its line, unless it is stored or has gone further."""
        with self._database.transaction(synced=True) as connection:
            entry = self._journal.get(stored.id)
            if entry.final:
                return False
            # What a plain send left unconfirmed joins the line as it is.
            if entry.receipt.outcome != "unconfirmed":
                connection.execute(
                    "UPDATE messages SET text = ?, harness = ?, outcome = 'stored', reason = ?,"
                    " detail = ? WHERE id = ?",
                    (text, stored.addressee.harness, reason, stored_detail(reason), stored.id),
                )
            added = connection.execute(
                "INSERT INTO outbox (id, addressee, terms, expires) VALUES (?, ?, ?, ?)"
                " ON CONFLICT (id) DO NOTHING",
                (stored.id, as_json(stored.addressee), as_json(stored.terms), stored.expires),
            )
            return bool(added.rowcount)

    def head(self, pane: str) -> Stored | None:
        rows = self._database.query(
            f"SELECT outbox.* {_ROWS} WHERE pane = ? AND state = 'waiting' ORDER BY place LIMIT 1",
            pane,
        )
        return self._database.decode(rows[0], Stored, *_JSON) if rows else None

    def everything(self) -> list[Stored]:
        """In line or out of it."""
        rows = self._database.query("SELECT * FROM outbox ORDER BY place")
        return [self._database.decode(row, Stored, *_JSON) for row in rows]

    def waiting(self) -> dict[str, int]:
        """How many are in line, by `Endpoint.key`."""
        query = f"SELECT pane, count(*) {_ROWS} WHERE state = 'waiting' GROUP BY pane"
        return dict(map(tuple, self._database.query(query)))

    def panes_to_serve(self) -> list[str]:
        query = f"SELECT DISTINCT pane {_ROWS} WHERE state != 'reported'"
        return [pane for (pane,) in self._database.query(query)]

    def overdue(self, pane: str) -> list[str]:
        query = f"SELECT id {_ROWS} WHERE pane = ? AND outcome = 'stored' AND expires <= ?"
        return [id for (id,) in self._database.query(query, pane, time.time())]

    def unreported(self, pane: str) -> list[str]:
        query = f"SELECT id {_ROWS} WHERE pane = ? AND state = 'unreported' ORDER BY place"
        return [id for (id,) in self._database.query(query, pane)]

    def mark_reported(self, id: str) -> None:
        self._change("UPDATE outbox SET state = 'reported' WHERE id = ?", id)

    def readdress(self, id: str, addressee: Addressee) -> None:
        self._change("UPDATE outbox SET addressee = ? WHERE id = ?", as_json(addressee), id)

    def explain(self, id: str, reason: Reason) -> None:
        """Record what a stored message is waiting for."""
        self._change(
            "UPDATE messages SET reason = ?, detail = ? WHERE id = ? AND outcome = 'stored'",
            *(reason, stored_detail(reason), id),
        )

    # The rest need the pane's lock.

    def step_aside(self, id: str) -> None:
        """Let those behind it go on."""
        self._change("UPDATE outbox SET state = 'unreported' WHERE id = ?", id)

    def give_up(self, id: str, reason: Reason, detail: str) -> None:
        with self._database.transaction(synced=True) as connection:
            if connection.execute(
                "UPDATE messages SET outcome = 'failed', reason = ?, detail = ?"
                " WHERE id = ? AND outcome = 'stored'",
                (reason, detail + how_to_cancel(id), id),
            ).rowcount:
                self.step_aside(id)

    def drop(self, id: str, reason: Reason, detail: str) -> None:
        """Settle a message that was not sent, as failed."""
        with self._database.transaction(synced=True) as connection:
            connection.execute(
                "UPDATE messages SET outcome = 'failed', reason = ?, detail = ?, text = NULL"
                " WHERE id = ? AND outcome IN ('stored', 'failed')",
                (reason, detail, id),
            )
        self._database.scrub()

    def release(self, id: str) -> None:
        """Make an unconfirmed message an ordinary one, which nobody types again."""
        with self._database.transaction(synced=True) as connection:
            connection.execute("DELETE FROM outbox WHERE id = ?", (id,))

    def _change(self, statement: str, *values: object) -> None:
        with self._database.transaction() as connection:
            connection.execute(statement, values)
