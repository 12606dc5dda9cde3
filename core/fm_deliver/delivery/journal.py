"""The record of every message. At each instant a row is the receipt that a crash would leave."""

import os
import sqlite3
import time
from contextvars import ContextVar

import msgspec

from fm_deliver.delivery.database import Database, as_json
from fm_deliver.delivery.details import detail_for
from fm_deliver.delivery.digests import sha256
from fm_deliver.delivery.endpoint import AgentRun
from fm_deliver.delivery.progress import Progress, Verdict
from fm_deliver.delivery.transitions import Phase
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt

_LONGEST_ID = 200
_SUFFIX_DIGITS = 10

AWAITED: ContextVar[str | None] = ContextVar("awaited", default=None)
"""The durable message whose first sender is here to get its receipt, and so needs no event."""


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

    @property
    def final(self) -> bool:
        """A repeat of its id gets this receipt again, and no new attempt."""
        given_up = self.receipt.outcome == "failed" and self.text is not None
        return self.receipt.ok or given_up or self.receipt.reason is Reason.CANCELLED

    def was_sent_to(self, target: str) -> bool:
        return target in (self.asked, self.pane, self.receipt.target)


def new_id() -> str:
    return os.urandom(6).hex()


def broadcast_id(id: str, pane: str) -> str:
    """The id of one pane's message in the broadcast `id`."""
    return f"{id}.{digest_of(ascii(pane))[:_SUFFIX_DIGITS]}"


def checked_id(id: str) -> str:
    if not (isinstance(id, str) and id.strip() and id.isprintable() and len(id) <= _LONGEST_ID):
        raise InputError(Reason.BAD_ARGUMENT, f"An id is 1 to {_LONGEST_ID} printable characters.")
    return id


def stored_detail(reason: Reason) -> str:
    return f"Not delivered yet ({reason}). It is stored for `fm-deliver watch`: don't resend it."


def digest_of(text: str) -> str:
    return sha256(text.encode())


class Journal:
    def __init__(self, database: Database) -> None:
        self.database = database

    def find(self, id: str) -> Entry | None:
        rows = self.database.query("SELECT * FROM messages WHERE id = ?", checked_id(id))
        return _entry(rows[0]) if rows else None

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
        return [_entry(row) for row in rows if row["id"] in (id, broadcast_id(id, row["pane"]))]

    def receipts(self, limit: int | None = None) -> list[Receipt]:
        """The newest ones, oldest first."""
        rows = self.database.query(
            "SELECT * FROM messages ORDER BY seq DESC LIMIT ?", -1 if limit is None else limit
        )
        return [_receipt(row) for row in reversed(rows)]

    def left_in(self, pane: str) -> list[Entry]:
        """The unconfirmed messages whose text may still be in this pane's composer."""
        rows = self.database.query(
            "SELECT * FROM messages WHERE pane = ? AND text IS NOT NULL"
            " AND outcome = 'unconfirmed' AND NOT overtaken ORDER BY seq",
            pane,
        )
        return [_entry(row) for row in rows]

    def latest_in(self, pane: str) -> Entry | None:
        """The newest message that went into this pane, or may have."""
        rows = self.database.query(
            "SELECT * FROM messages WHERE pane = ?"
            " AND outcome IN ('delivered', 'queued', 'unconfirmed') ORDER BY seq DESC LIMIT 1",
            pane,
        )
        return _entry(rows[0]) if rows else None

    def claim(
        self, id: str, text: str, *, pane: str, target: str, asked: str, command: bool
    ) -> Entry:
        """Bind the id to this text and pane, or find that it already is. Use the entry's id."""
        digest = digest_of(text)
        unsent = Verdict("deferred", Reason.INTERRUPTED)
        checked_id(id)
        with self.database.transaction() as connection:
            id = self._id_in(pane, id)
            values = (id, pane, target, asked, digest, command, time.time())
            connection.execute(
                "INSERT INTO messages"
                " (id, pane, target, asked, digest, command, time, outcome, reason, detail)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                (*values, unsent.outcome, unsent.reason, detail_for(unsent, id)),
            )
            entry = self.get(id)
        if (entry.pane, entry.digest, entry.command) != (pane, digest, command):
            what = "other text" if entry.pane == pane else f"a message to {entry.receipt.target}"
            raise InputError(
                Reason.ID_CONFLICT, f"The id {id!r} was used for {what}. Choose another id."
            )
        return entry

    def note(
        self, id: str, text: str, harness: str | None, occupant: AgentRun, progress: Progress
    ) -> None:
        """Record a write that is about to happen."""
        cut_short = Verdict("unconfirmed", Reason.INTERRUPTED)
        submitting = progress.phase is Phase.SUBMITTED
        # The agent's conversation outlives a power cut, so the record of a submit has to.
        with self.database.transaction(synced=submitting) as connection:
            self.get(id)  # A wait longer than `keep_days` can outlast the row.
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
                    "UPDATE messages SET overtaken = 1 WHERE text IS NOT NULL AND id != ?1"
                    " AND outcome = 'unconfirmed'"
                    " AND pane = (SELECT pane FROM messages WHERE id = ?1)",
                    (id,),
                )

    def finish(self, receipt: Receipt, progress: Progress) -> None:
        """Only the holder of the pane's lock may call this. A durable message stays stored."""
        with self.database.transaction() as connection:
            receipt = self.as_recorded(receipt)
            settled = receipt.outcome not in ("unconfirmed", "stored")
            arrived = receipt.outcome in ("delivered", "queued")
            if arrived and receipt.id != AWAITED.get() and self.is_durable(receipt.id):
                from fm_deliver.delivery.arrivals import record_arrival

                record_arrival(self, receipt)
            if receipt.outcome == "stored":
                connection.execute(
                    "UPDATE outbox SET state = 'waiting' WHERE id = ?", (receipt.id,)
                )
            connection.execute(
                "UPDATE messages SET outcome = ?, reason = ?, detail = ?, harness = ?,"
                " elapsed_ms = ?, altered = ?, progress = ?,"
                " text = CASE WHEN ? THEN NULL ELSE text END WHERE id = ?",
                (
                    *(receipt.outcome, receipt.reason, receipt.detail, receipt.harness),
                    *(receipt.elapsed_ms, receipt.altered, as_json(progress), settled, receipt.id),
                ),
            )
        if settled:
            self.database.scrub()

    def as_recorded(self, receipt: Receipt) -> Receipt:
        """An attempt that sent nothing leaves a durable message stored, whoever made it."""
        unsent = receipt.outcome in ("deferred", "failed")
        if unsent and self.is_durable(receipt.id):
            detail = stored_detail(receipt.reason)
            return msgspec.structs.replace(receipt, outcome="stored", detail=detail)
        return receipt

    def turn_away(self, receipt: Receipt) -> Receipt:
        """Record a refusal made without the lock, unless that id's message has gone further."""
        with self.database.transaction() as connection:
            changed = connection.execute(
                "UPDATE messages SET outcome = ?, reason = ?, detail = ?, elapsed_ms = ?"
                " WHERE id = ? AND outcome IN ('deferred', 'failed') AND text IS NULL",
                (receipt.outcome, receipt.reason, receipt.detail, receipt.elapsed_ms, receipt.id),
            ).rowcount
            return receipt if changed else self.get(receipt.id).receipt

    def is_durable(self, id: str) -> bool:
        return bool(self.database.query("SELECT 1 FROM outbox WHERE id = ?", id))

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
        altered=bool(row["altered"]),
    )


def _entry(row: sqlite3.Row) -> Entry:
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
    )
