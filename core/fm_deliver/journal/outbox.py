"""Each pane's line of durable messages.

A message is in the outbox from before its first attempt until it is settled. It waits in line
while it is `stored`, or `unconfirmed` and may yet be recovered. One that can't go on leaves the
line, keeps its text, and is reported. One in the agent's own queue leaves the line too, and keeps
its text until the conversation has it.
"""

import time
from typing import Literal

import msgspec

from fm_deliver.delivery.details import how_to_cancel
from fm_deliver.journal.database import as_json
from fm_deliver.journal.messages import Journal, stored_detail
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import Terms

_ROWS = "FROM outbox CROSS JOIN messages USING (id)"
_UNSEEN = "The agent queued the message, and was not seen to take it. Look before you resend it."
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
    state: Literal["waiting", "queued", "unreported", "reported"] = "waiting"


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
        """In line, or out of it and in trouble."""
        rows = self._database.query("SELECT * FROM outbox WHERE state != 'queued' ORDER BY place")
        return [self._database.decode(row, Stored, *_JSON) for row in rows]

    def queued(self, pane: str) -> list[Stored]:
        query = f"SELECT outbox.* {_ROWS} WHERE pane = ? AND state = 'queued' ORDER BY place"
        rows = self._database.query(query, pane)
        return [self._database.decode(row, Stored, *_JSON) for row in rows]

    def backlogs(self) -> list[tuple[str, int, bool, bool]]:
        """For each pane: how many, whether one is out of line and in doubt, and out of line."""
        return self._database.query(
            "SELECT pane, count(*), max(state != 'waiting' AND outcome = 'unconfirmed'),"
            f" max(state != 'waiting') {_ROWS} WHERE state != 'queued' GROUP BY pane"
        )

    def known_panes(self, *, sighted: bool = False) -> list[str]:
        """Those with stored messages or a launch; with `sighted`, one of each watched server."""
        query = f"SELECT pane FROM launches UNION SELECT pane {_ROWS}"
        query += " UNION SELECT min(pane) FROM sightings GROUP BY server" * sighted
        return [str(pane) for (pane,) in self._database.query(query)]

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

    def take_back(self, id: str, *, untaken: bool) -> None:
        """For one that left the agent's queue unseen. If surely `untaken`, it is stored anew."""
        in_doubt = ("unconfirmed", Reason.NO_PROOF, f"{_UNSEEN} {how_to_cancel(id)}", "unreported")
        again = ("stored", Reason.AGENT_GONE, stored_detail(Reason.AGENT_GONE), "waiting")
        *receipt, state = again if untaken else in_doubt
        with self._database.transaction(synced=True) as connection:
            connection.execute(
                "UPDATE messages SET outcome = ?, reason = ?, detail = ?, overtaken = 1"
                " WHERE id = ?",
                (*receipt, id),
            )
            connection.execute("UPDATE outbox SET state = ? WHERE id = ?", (state, id))

    def give_up(self, id: str, reason: Reason, detail: str) -> None:
        with self._database.transaction(synced=True) as connection:
            if connection.execute(
                "UPDATE messages SET outcome = 'failed', reason = ?, detail = ?"
                " WHERE id = ? AND outcome = 'stored'",
                (reason, detail, id),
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

    def _change(self, statement: str, *values: object) -> None:
        with self._database.transaction() as connection:
            connection.execute(statement, values)
