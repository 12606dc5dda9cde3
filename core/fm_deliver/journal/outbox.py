"""Each pane's line of durable messages.

A message is in the outbox from before its first attempt until it is settled. It waits in line
while it is `stored`, or `unconfirmed` and may yet be recovered. One that can't go on leaves the
line, keeps its text, and is reported. One in the agent's own queue leaves the line too, and keeps
its text until the conversation has it. A task that has gone in is `running`, and keeps its text
until a turn has ended well.
"""

import time
from typing import Literal, NamedTuple

import msgspec

from fm_deliver.delivery.details import how_to_cancel
from fm_deliver.journal.database import as_json
from fm_deliver.journal.messages import Entry, Journal, entry_of, stored_detail
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import Terms

MOST_STORED = 20_000
_ROWS = "FROM outbox CROSS JOIN messages USING (id)"
_IN_STATE = "FROM outbox WHERE state = ? AND pane = ? ORDER BY rank"
_FRONT = "SELECT coalesce(min(rank), 1) - 1 FROM outbox WHERE state = 'waiting' AND pane = ?"
_SERVED = "state IN ('waiting', 'running', 'queued', 'unreported')"
_UNSEEN = (
    "The agent queued the message, but may never have read it. Look at its pane before you "
    "resend it."
)
_JSON = ("addressee", "terms")
State = Literal["waiting", "running", "queued", "unreported", "reported"]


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
    task: bool = False
    """It gets a turn of its own."""
    state: State = "waiting"


class Backlog(NamedTuple):
    messages: int
    has_tasks: bool
    in_doubt: bool
    """One has left the line, and may have gone in."""
    stuck: bool
    """One has left the line."""


class Outbox:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._database = journal, journal.database

    def add(self, stored: Stored, text: str, reason: Reason, *, first: bool = False) -> bool:
        """Put a claimed message in its line, unless it is stored or has gone further."""
        with self._database.transaction(synced=True) as connection:
            entry = self._journal.get(stored.id)
            if entry.final:
                return False
            ((count,),) = self._database.query("SELECT count(*) FROM outbox")
            if count >= MOST_STORED:
                detail = (
                    f"{MOST_STORED:,} messages are stored, which is the limit. See them with "
                    "`fm-deliver queue list`, and cancel some."
                )
                raise InputError(Reason.TOO_LARGE, detail)
            # What a plain send left unconfirmed joins the line as it is.
            if entry.receipt.outcome != "unconfirmed":
                connection.execute(
                    "UPDATE messages SET text = ?, harness = ?, outcome = 'stored', reason = ?,"
                    " detail = ? WHERE id = ?",
                    (text, stored.addressee.harness, reason, stored_detail(reason), stored.id),
                )
            ((front,),) = self._database.query(_FRONT, entry.pane)
            records = (as_json(stored.addressee), as_json(stored.terms))
            connection.execute(
                "INSERT INTO outbox (id, pane, addressee, terms, expires, task)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                (stored.id, entry.pane, *records, stored.expires, stored.task),
            )
            connection.execute(
                "UPDATE outbox SET rank = coalesce(?, place) WHERE id = ?",
                (front if first else None, stored.id),
            )
            return True

    def head(self, pane: str) -> Stored | None:
        return next(iter(self._stored(f"SELECT * {_IN_STATE} LIMIT 1", "waiting", pane)), None)

    def in_state(self, state: State, pane: str) -> list[Stored]:
        return self._stored(f"SELECT * {_IN_STATE}", state, pane)

    def first_task(self, pane: str) -> Stored | None:
        """Running, or else in line."""
        query = "SELECT * FROM outbox WHERE state = ? AND pane = ? AND task ORDER BY rank LIMIT 1"
        found = self._stored(query, "running", pane) or self._stored(query, "waiting", pane)
        return found[0] if found else None

    def is_task(self, id: str) -> bool:
        return bool(self._database.query("SELECT 1 FROM outbox WHERE id = ? AND task", id))

    def everything(self) -> list[Stored]:
        return self._stored("SELECT * FROM outbox ORDER BY place")

    def with_entries(self, pane: str | None) -> list[tuple[Stored, Entry]]:
        """Pane by pane: what has left the line, and then the line in its order."""
        rows = self._database.query(
            f"SELECT messages.*, addressee, terms, expires, task, state {_ROWS}"
            " WHERE ?1 IS NULL OR outbox.pane = ?1 ORDER BY outbox.pane, state = 'waiting', rank",
            pane,
        )
        return [(self._database.decode(row, Stored, *_JSON), entry_of(row)) for row in rows]

    def backlogs(self) -> dict[str, Backlog]:
        """By `Endpoint.key`. What the agent has been given is not counted."""
        rows = self._database.query(
            "SELECT outbox.pane, sum(state != 'running'), max(task AND NOT out),"
            " max(out AND (SELECT outcome FROM messages WHERE id = outbox.id) = 'unconfirmed'),"
            " max(out) FROM (SELECT *, state LIKE '%reported' AS out FROM outbox) AS outbox"
            " WHERE state != 'queued' GROUP BY outbox.pane"
        )
        return {pane: Backlog(count, *map(bool, facts)) for pane, count, *facts in rows}

    def known_panes(self, *, sighted: bool = False) -> list[str]:
        """Those with stored messages or a launch; with `sighted`, one of each watched server."""
        query = "SELECT pane FROM launches UNION SELECT pane FROM outbox"
        query += " UNION SELECT min(pane) FROM sightings GROUP BY server" * sighted
        return [str(pane) for (pane,) in self._database.query(query)]

    def waiting(self) -> dict[str, int]:
        """How many are in line, by `Endpoint.key`."""
        query = "SELECT pane, count(*) FROM outbox WHERE state = 'waiting' GROUP BY pane"
        return dict(map(tuple, self._database.query(query)))

    def panes_to_serve(self) -> list[str]:
        query = f"SELECT DISTINCT pane FROM outbox WHERE {_SERVED}"
        return [pane for (pane,) in self._database.query(query)]

    def overdue(self, pane: str) -> list[str]:
        query = f"SELECT id {_ROWS} WHERE outbox.pane = ? AND expires <= ? AND outcome = 'stored'"
        return [id for (id,) in self._database.query(query, pane, time.time())]

    def move(self, id: str, position: int) -> int:
        """Gives its position, which is the last if the line is shorter. The first is 1."""
        with self._database.transaction(synced=True) as connection:
            entry = self._journal.get(id)
            if entry.receipt.outcome != "stored":
                detail = (
                    f"{id!r} is {entry.receipt.outcome}, and only a waiting message can be moved."
                )
                raise InputError(Reason.BAD_ARGUMENT, f"{detail} See `fm-deliver queue list`.")
            rows = self._database.query(f"SELECT id, rank {_IN_STATE}", "waiting", entry.pane)
            order = [row["id"] for row in rows if row["id"] != id]
            order.insert(min(position - 1, len(order)), id)
            # They swap ranks among themselves, so whatever comes later still goes last.
            moved = [(r["rank"], i) for r, i in zip(rows, order, strict=True) if r["id"] != i]
            connection.executemany("UPDATE outbox SET rank = ? WHERE id = ?", moved)
            return order.index(id) + 1

    def readdress_line(self, pane: str, addressee: Addressee) -> None:
        self._change(
            "UPDATE outbox SET addressee = ? WHERE state IN ('waiting', 'running') AND pane = ?"
            " AND task",
            *(as_json(addressee), pane),
        )

    def note_turn(self, id: str, reason: Reason, detail: str) -> None:
        """Record what has become of a running task's turn."""
        self._change("UPDATE messages SET reason = ?, detail = ? WHERE id = ?", reason, detail, id)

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

    def count_as_running(self, id: str) -> None:
        """For a task whose agent ended as it went in. The log will tell whether it did."""
        with self._database.transaction(synced=True) as connection:
            connection.execute("UPDATE messages SET overtaken = 1 WHERE id = ?", (id,))
            connection.execute("UPDATE outbox SET state = 'running' WHERE id = ?", (id,))

    def complete(self, id: str, detail: str) -> None:
        """Settle a running task."""
        self._change(
            "UPDATE messages SET outcome = 'delivered', reason = ?, detail = ?, text = NULL"
            " WHERE id = ?",
            *(Reason.TASK_FINISHED, detail, id),
        )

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
            ((front,),) = self._database.query(_FRONT, self._journal.get(id).pane)
            connection.execute(
                "UPDATE outbox SET state = ?, rank = iif(task, ?, rank) WHERE id = ?",
                (state, front, id),
            )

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

    def _stored(self, query: str, *values: object) -> list[Stored]:
        rows = self._database.query(query, *values)
        return [self._database.decode(row, Stored, *_JSON) for row in rows]

    def _change(self, statement: str, *values: object) -> None:
        with self._database.transaction() as connection:
            connection.execute(statement, values)
