"""The record of every message. At each instant a row is the receipt that a crash would leave."""

import math
import sqlite3
import time
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from fm_deliver.delivery.details import detail_for
from fm_deliver.delivery.progress import Progress, Verdict
from fm_deliver.delivery.transitions import Phase
from fm_deliver.journal import events
from fm_deliver.journal.database import Database, as_json
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.request import Request, broadcast_id, checked_id

# From a launch under that name until the pane's next launch under another. A run that was
# named later has had the name all along.
_WHILE_NAMED = """EXISTS (SELECT 1 FROM launches AS named
    WHERE named.name = ? AND named.pane = messages.pane
    AND (named.time <= messages.time OR named.run = messages.occupant)
    AND NOT EXISTS (SELECT 1 FROM launches AS later WHERE later.pane = named.pane
        AND later.seq > named.seq AND later.time <= messages.time))"""
_ONWARD = (Phase.KNOCKED, Phase.PASTED, Phase.SUBMITTED)
_OUTBOX_STATES = {"stored": "waiting", "queued": "queued"}
_CANCELLED: dict[str, Any] = {
    "outcome": "failed",
    "reason": Reason.CANCELLED,
    "detail": "The message was cancelled, and never sent.",
}

AWAITED: ContextVar[str | None] = ContextVar("awaited", default=None)
"""The durable message whose first sender is here to get its receipt, and so needs no event."""
_WHERE = (
    "SELECT pane, (SELECT name FROM launches WHERE pane = messages.pane"
    " AND run = messages.occupant ORDER BY seq DESC LIMIT 1) FROM messages WHERE id = ?"
)


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    receipt: Receipt
    pane: str
    asked: str
    digest: str
    text: str | None
    command: bool
    occupant: AgentRun
    progress: Progress
    overtaken: bool
    cancelled: bool = False
    """Its owner has given it up, so it is never submitted."""

    @property
    def final(self) -> bool:
        """A repeat of its id gets this receipt again, and no new attempt."""
        given_up = self.receipt.outcome == "failed" and self.text is not None
        return self.receipt.ok or given_up or self.cancelled

    def is_of(self, request: Request) -> bool:
        return request.is_known_by(self.digest) and self.command == bool(request.command)

    def was_sent_to(self, target: str) -> bool:
        return target in (self.asked, self.pane, self.receipt.target)


class SentTo(NamedTuple):
    """A message fits if any of these does."""

    panes: Sequence[str] = ()
    asked: str | None = None
    shown: str | None = None
    name: str | None = None


def id_conflict(id: str, what: str) -> InputError:
    return InputError(Reason.ID_CONFLICT, f"The id {id!r} was used for {what}. Choose another id.")


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def stored_detail(reason: Reason) -> str:
    return f"Not delivered yet ({reason}). It is stored for `fm-deliver watch`: don't resend it."


class Journal:
    def __init__(self, database: Database) -> None:
        self.database = database

    def find(self, id: str) -> Entry | None:
        rows = self.database.query("SELECT * FROM messages WHERE id = ?", checked_id(id))
        return entry_of(rows[0]) if rows else None

    def get(self, id: str) -> Entry:
        if entry := self.find(id):
            return entry
        raise InputError(
            Reason.UNKNOWN_ID, f"No message has the id {id!r}. `fm-deliver log` lists them."
        )

    def under(self, id: str) -> list[Entry]:
        """What was sent under this id, alone or in a broadcast."""
        query = "SELECT * FROM messages WHERE id >= ?1 AND id < ?1 || '/'"
        rows = self.database.query(query, checked_id(id))
        return [entry_of(row) for row in rows if row["id"] in (id, broadcast_id(id, row["pane"]))]

    def left_in(self, pane: str) -> list[Entry]:
        """The unconfirmed messages whose text may still be in this pane's composer."""
        rows = self.database.query(
            "SELECT * FROM messages INDEXED BY in_doubt WHERE pane = ? AND text IS NOT NULL"
            " AND outcome = 'unconfirmed' AND NOT overtaken ORDER BY seq",
            pane,
        )
        return [entry_of(row) for row in rows]

    def latest_in(self, pane: str) -> Entry | None:
        """The newest message that went into this pane, or may have."""
        rows = self.database.query(
            "SELECT * FROM messages WHERE pane = ? AND digest != ''"  # An answer has none.
            " AND outcome IN ('delivered', 'queued', 'unconfirmed') ORDER BY seq DESC LIMIT 1",
            pane,
        )
        return entry_of(rows[0]) if rows else None

    def receipts(
        self,
        limit: int | None = None,
        *,
        between: tuple[float, float] = (-math.inf, math.inf),
        outcomes: Sequence[str] = (),
        sent_to: SentTo | None = None,
    ) -> list[Receipt]:
        """The newest ones that fit, oldest first."""
        clauses, values = ["time >= ? AND time < ?"], list[object](between)
        if outcomes:
            clauses.append(f"outcome IN ({_marks(outcomes)})")
            values += outcomes
        if sent_to:
            clauses.append(
                f"(pane IN ({_marks(sent_to.panes)}) OR asked = ?"
                f" OR ? IN (target, pane) OR {_WHILE_NAMED})"
            )
            values += [*sent_to.panes, sent_to.asked, sent_to.shown, sent_to.name]
        query = f"SELECT * FROM messages WHERE {' AND '.join(clauses)} ORDER BY seq DESC LIMIT ?"
        rows = self.database.query(query, *values, -1 if limit is None else limit)
        return [_receipt(row) for row in reversed(rows)]

    def panes(self) -> list[str]:
        return [str(pane) for (pane,) in self.database.query("SELECT DISTINCT pane FROM messages")]

    def claim(self, request: Request, *, pane: str, target: str, asked: str) -> Entry:
        """Bind the id to this text and pane, or find that it already is. Use the entry's id."""
        unsent = Verdict("deferred", Reason.INTERRUPTED)
        with self.database.transaction() as connection:
            id = self._id_in(pane, request.id)
            values = (id, pane, target, asked, request.digest, request.command, time.time())
            connection.execute(
                "INSERT INTO messages"
                " (id, pane, target, asked, digest, command, time, sender, outcome, reason, detail)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                (*values, request.signed_by, unsent.outcome, unsent.reason, detail_for(unsent, id)),
            )
            entry = self.get(id)
        if not (entry.pane == pane and entry.is_of(request)):
            what = "other text" if entry.pane == pane else f"a message to {entry.receipt.target}"
            raise id_conflict(id, what)
        return entry

    def note(
        self, id: str, text: str, harness: str | None, occupant: AgentRun, progress: Progress
    ) -> None:
        """Record a write that is about to happen."""
        cut_short = Verdict("unconfirmed", Reason.INTERRUPTED)
        submitting = progress.phase is Phase.SUBMITTED
        # The agent's conversation outlives a power cut, so the record of a submit has to.
        with self.database.transaction(synced=submitting) as connection:
            # A wait longer than `keep_days` can outlast the row, and then `get` raises.
            if self.get(id).cancelled and progress.phase in _ONWARD:
                raise Error(Reason.CANCELLED, "The message was cancelled.")
            connection.execute(
                "UPDATE messages SET text = coalesce(text, ?), harness = ?, occupant = ?,"
                " progress = ?, overtaken = 0, outcome = ?, reason = ?, detail = ? WHERE id = ?",
                (
                    *(text, harness, as_json(occupant), as_json(progress)),
                    *(cut_short.outcome, cut_short.reason, detail_for(cut_short, id), id),
                ),
            )
            if submitting:
                connection.execute(
                    "UPDATE messages INDEXED BY in_doubt SET overtaken = 1"
                    " WHERE text IS NOT NULL AND id != ?1 AND outcome = 'unconfirmed'"
                    " AND pane = (SELECT pane FROM messages WHERE id = ?1)",
                    (id,),
                )

    def finish(self, receipt: Receipt, progress: Progress) -> Receipt:
        """Gives the receipt as it is recorded. Only the holder of the pane's lock may call this.

        A durable message keeps its text until the conversation has it, whoever made the attempt.
        """
        id = receipt.id
        with self.database.transaction() as connection:
            durable = self.is_durable(id)
            if receipt.outcome in ("deferred", "failed"):
                if self.get(id).cancelled:
                    receipt = replace(receipt, **_CANCELLED)
                elif durable:
                    receipt = replace(
                        receipt, outcome="stored", detail=stored_detail(receipt.reason)
                    )
            arrived = receipt.outcome in ("delivered", "queued")
            if durable and arrived and id != AWAITED.get():
                self._record_arrival(receipt)
            state = _OUTBOX_STATES.get(receipt.outcome) if durable else None
            if arrived and self.database.query("SELECT 1 FROM outbox WHERE id = ? AND task", id):
                state = "running"
            if state:
                connection.execute("UPDATE outbox SET state = ? WHERE id = ?", (state, id))
            settled = not state and receipt.outcome != "unconfirmed"
            connection.execute(
                "UPDATE messages SET outcome = ?, reason = ?, detail = ?, harness = ?,"
                " elapsed_ms = ?, altered = ?, progress = ?,"
                " text = CASE WHEN ? THEN NULL ELSE text END WHERE id = ?",
                (
                    *(receipt.outcome, receipt.reason, receipt.detail, receipt.harness),
                    *(receipt.elapsed_ms, receipt.altered, as_json(progress), settled, id),
                ),
            )
        if settled:
            self.database.scrub()
        return receipt

    def turn_away(self, receipt: Receipt) -> Receipt:
        """Record a refusal made without the lock, unless that id's message has gone further."""
        with self.database.transaction() as connection:
            changed = connection.execute(
                "UPDATE messages SET outcome = ?, reason = ?, detail = ?, elapsed_ms = ? WHERE"
                " id = ? AND outcome IN ('deferred', 'failed') AND text IS NULL AND NOT cancelled",
                (receipt.outcome, receipt.reason, receipt.detail, receipt.elapsed_ms, receipt.id),
            ).rowcount
            return receipt if changed else self.get(receipt.id).receipt

    def cancel(self, id: str) -> Entry:
        """From now on nobody submits it. That needs no lock, since each write is noted first."""
        with self.database.transaction(synced=True) as connection:
            outcome = self.get(id).receipt.outcome
            connection.execute("DELETE FROM outbox WHERE id = ?", (id,))
            if outcome not in ("delivered", "queued"):
                connection.execute("UPDATE messages SET cancelled = 1 WHERE id = ?", (id,))
            if outcome in ("stored", "deferred", "failed"):
                connection.execute(
                    "UPDATE messages SET outcome = :outcome, reason = :reason, detail = :detail"
                    " WHERE id = :id",
                    {**_CANCELLED, "id": id},
                )
        if outcome != "unconfirmed":
            self.forget_text(id)
        return self.get(id)

    def forget_text(self, id: str) -> None:
        with self.database.transaction() as connection:
            connection.execute("UPDATE messages SET text = NULL WHERE id = ?", (id,))
        self.database.scrub()

    def is_durable(self, id: str) -> bool:
        return bool(self.database.query("SELECT 1 FROM outbox WHERE id = ?", id))

    def _record_arrival(self, receipt: Receipt) -> None:
        ((pane, name),) = self.database.query(_WHERE, receipt.id)
        event = Event(
            kind="message_delivered",
            target=pane,
            name=name,
            harness=receipt.harness,
            id=receipt.id,
            reason=receipt.reason,
            detail=receipt.detail,
            data={"outcome": receipt.outcome},
        )
        events.record(self.database, event)

    def _id_in(self, pane: str, id: str) -> str:
        """A send and a broadcast with one id are one message here, under the first one's id."""
        alone = id.removesuffix(broadcast_id("", pane))
        query = "SELECT id FROM messages WHERE id IN (?, ?) AND +pane = ?"
        rows = self.database.query(query, alone, broadcast_id(alone, pane), pane)
        return str(rows[0]["id"]) if rows else id


def _receipt(row: sqlite3.Row) -> Receipt:
    return Receipt(
        id=row["id"],
        outcome=row["outcome"],
        reason=Reason(row["reason"]),
        target=row["target"],
        harness=row["harness"],
        elapsed_ms=row["elapsed_ms"],
        detail=row["detail"],
        time=row["time"],
        sender=row["sender"],
        altered=bool(row["altered"]),
    )


def entry_of(row: sqlite3.Row) -> Entry:
    return Entry(
        receipt=_receipt(row),
        pane=row["pane"],
        asked=row["asked"],
        digest=row["digest"],
        text=row["text"],
        command=bool(row["command"]),
        occupant=msgspec.json.decode(row["occupant"] or "{}", type=AgentRun),
        progress=msgspec.json.decode(row["progress"] or "{}", type=Progress),
        overtaken=bool(row["overtaken"]),
        cancelled=bool(row["cancelled"]) or row["reason"] == Reason.CANCELLED,
    )
