"""The journal's format. Its version is the number of migrations; a released one never changes.

Records whose types are defined above this module are checked by `Database.decode`.
"""

import re
import sqlite3
from typing import Annotated, Literal

import msgspec

from fm_deliver.delivery.progress import Progress
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Outcome

_FORMAT_1 = (
    """CREATE TABLE messages (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        pane TEXT NOT NULL,         -- the target, with its backend and server
        target TEXT NOT NULL,       -- as it is printed
        asked TEXT NOT NULL,        -- as the sender wrote it
        digest TEXT NOT NULL,       -- SHA-256 of the text
        text TEXT,                  -- NULL once the message is settled
        command INTEGER NOT NULL,
        harness TEXT,
        occupant TEXT,              -- JSON: which run of which agent it was written to
        progress TEXT,              -- JSON: how far it may have got
        overtaken INTEGER NOT NULL DEFAULT 0,   -- a later message was submitted in that pane
        outcome TEXT NOT NULL,
        reason TEXT NOT NULL,
        detail TEXT NOT NULL,
        elapsed_ms INTEGER NOT NULL DEFAULT 0,
        used REAL,                  -- when its outcome was last set, or its id last repeated
        time REAL NOT NULL
    )""",
    "CREATE INDEX unsettled ON messages (pane, seq) WHERE text IS NOT NULL",
    """CREATE INDEX written ON messages (pane, seq)
        WHERE outcome IN ('delivered', 'queued', 'unconfirmed')""",
    "CREATE INDEX settled ON messages (coalesce(used, time)) WHERE text IS NULL",
    """CREATE TRIGGER outcome_set AFTER UPDATE OF outcome ON messages BEGIN
        UPDATE messages SET used = (julianday() - 2440587.5) * 86400 WHERE seq = new.seq;
    END""",
    """CREATE TRIGGER id_repeated BEFORE INSERT ON messages BEGIN
        UPDATE messages SET used = (julianday() - 2440587.5) * 86400 WHERE id = new.id;
    END""",
    """CREATE TABLE launches (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        token TEXT NOT NULL UNIQUE, -- also in the agent's environment
        pane TEXT NOT NULL,         -- the target, with its backend and server
        name TEXT,                  -- NULL once another pane has taken it
        step TEXT NOT NULL,         -- stopping, starting or started
        profile TEXT NOT NULL,      -- JSON: the harness, directory, model and arguments
        run TEXT NOT NULL,          -- JSON: the run that it began, as far as that is known
        replaced TEXT,              -- JSON: the run that a relaunch replaced
        pending TEXT,               -- JSON: what it takes to finish a relaunch; then NULL
        time REAL NOT NULL
    )""",
    "CREATE INDEX launches_by_pane ON launches (pane, seq)",
    "CREATE INDEX launches_by_name ON launches (name, seq) WHERE name IS NOT NULL",
    """CREATE TABLE outbox (
        place INTEGER PRIMARY KEY AUTOINCREMENT,    -- the order of delivery
        id TEXT NOT NULL UNIQUE,    -- of an unsettled durable message
        addressee TEXT NOT NULL,    -- JSON: the run that it is meant for
        terms TEXT NOT NULL,        -- JSON: the sender's limits and policy
        expires REAL,
        state TEXT NOT NULL DEFAULT 'waiting'       -- or, out of line: unreported, reported
    )""",
    """CREATE TRIGGER leave_outbox_when_settled AFTER UPDATE OF text ON messages
        WHEN new.text IS NULL BEGIN DELETE FROM outbox WHERE id = new.id; END""",
    """CREATE TRIGGER leave_outbox_when_deleted AFTER DELETE ON messages
        BEGIN DELETE FROM outbox WHERE id = old.id; END""",
    """CREATE TABLE events (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT UNIQUE,            -- for an event that must not be recorded twice
        time REAL NOT NULL,
        kind TEXT NOT NULL,
        target TEXT,                -- as it is printed
        name TEXT,
        harness TEXT,
        id TEXT,
        reason TEXT,
        detail TEXT NOT NULL,
        data TEXT NOT NULL          -- JSON: an object
    )""",
    "CREATE INDEX events_by_time ON events (time)",
    """CREATE TABLE consumers (
        name TEXT PRIMARY KEY,
        acknowledged INTEGER NOT NULL   -- the last event that it has handled
    )""",
    """CREATE TABLE sightings (
        pane TEXT PRIMARY KEY,      -- the target, with its backend and server
        server TEXT NOT NULL,       -- the same, without the address
        sighting TEXT NOT NULL,     -- JSON: what watch last knew of the agent there
        confirmed REAL NOT NULL     -- when it last found that to hold
    )""",
    """CREATE TABLE whens (
        id TEXT PRIMARY KEY,
        digest TEXT NOT NULL,       -- SHA-256 of the condition, the action and the directory
        target TEXT NOT NULL,       -- as it is printed; empty for a command's success
        step TEXT NOT NULL,         -- waiting, firing or ended
        ending TEXT,                -- JSON: how it ended
        time REAL NOT NULL          -- of the latest step
    )""",
    """CREATE TABLE inbox_ids (
        id TEXT PRIMARY KEY,
        inbox TEXT NOT NULL,        -- the folder
        digest TEXT NOT NULL,       -- SHA-256 of the text
        highest INTEGER NOT NULL,   -- the inbox's highest number before the write
        record TEXT,                -- the file's name, once it is known to be written
        time REAL NOT NULL
    )""",
    """CREATE TABLE answers (
        id TEXT NOT NULL,           -- of the message that closed the decision
        key TEXT NOT NULL,
        time REAL NOT NULL,
        PRIMARY KEY (id, key)
    )""",
    """CREATE TABLE doorbells (
        inbox TEXT PRIMARY KEY,     -- the folder, after its host if it has one
        obstacle TEXT,              -- what kept the latest ring out
        counts TEXT,                -- JSON: what watch has done about the oldest unread record
        noted REAL NOT NULL         -- when a ring was last tried
    )""",
)
_FORGET_AN_EMPTY_QUEUE = """WHEN NOT EXISTS
    (SELECT 1 FROM outbox WHERE state IN ('waiting', 'running') AND pane = old.pane) BEGIN
    DELETE FROM queues WHERE pane = old.pane AND paused IS NULL;
    UPDATE queues SET progress = '{}' WHERE pane = old.pane;
END"""
_FORMAT_2 = (
    "ALTER TABLE messages ADD COLUMN altered INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE messages ADD COLUMN cancelled INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE messages ADD COLUMN sender TEXT",
    "CREATE INDEX in_doubt ON messages (pane, seq) WHERE outcome = 'unconfirmed'",
    "ALTER TABLE outbox ADD COLUMN pane TEXT NOT NULL DEFAULT ''",
    # From here on `rank` is the order of delivery. It is never above `place`.
    "ALTER TABLE outbox ADD COLUMN rank INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE outbox ADD COLUMN task INTEGER NOT NULL DEFAULT 0",
    """UPDATE outbox SET rank = place,
        pane = coalesce((SELECT pane FROM messages WHERE id = outbox.id), '')""",
    "CREATE INDEX lines ON outbox (state, pane, rank)",
    "CREATE INDEX expiries ON outbox (pane, expires) WHERE expires IS NOT NULL",
    """CREATE TABLE queues (
        pane TEXT PRIMARY KEY,      -- the target, with its backend and server
        paused TEXT,                -- the pane's identity, while a person has paused it
        progress TEXT NOT NULL      -- JSON: what went in last, and what holds up the rest
    )""",
    f"CREATE TRIGGER queue_emptied AFTER DELETE ON outbox {_FORGET_AN_EMPTY_QUEUE}",
    f"CREATE TRIGGER queue_left AFTER UPDATE OF state ON outbox {_FORGET_AN_EMPTY_QUEUE}",
    "ALTER TABLE events ADD COLUMN needs_person INTEGER NOT NULL DEFAULT 0",
    # Format 1 did not tell a crash from a quit, so no `agent_gone` is marked.
    """UPDATE events SET needs_person = 1 WHERE
        kind IN ('dialog_opened', 'turn_failed', 'busy_too_long', 'inbox_unread', 'duty_failed')
        OR kind = 'quiet_too_long' AND data NOT LIKE '%"idle"%'
        OR kind = 'when_ended' AND reason NOT IN ('fired', 'interrupted')
        OR kind IN ('message_held', 'message_expired', 'message_failed', 'message_unconfirmed')
            AND reason NOT IN ('busy', 'relaunching')""",
    """CREATE TABLE workers (
        lead TEXT NOT NULL,         -- the agent that has sent work
        session TEXT,               -- its conversation
        pane TEXT NOT NULL,         -- the target, with its backend and server
        since REAL NOT NULL,        -- when the work began
        owed INTEGER NOT NULL,      -- how many more ends of turns may wake the lead
        heard INTEGER NOT NULL,     -- the last event that the lead is known to have
        offered INTEGER NOT NULL DEFAULT 0,     -- the last that its hook has handed over
        pays INTEGER NOT NULL DEFAULT 0,        -- what that offer takes from owed
        tries INTEGER NOT NULL DEFAULT 0,
        time REAL NOT NULL,         -- of the lead's latest message
        PRIMARY KEY (lead, pane)
    )""",
)
MIGRATIONS = (_FORMAT_1, _FORMAT_2)
_YEAR_9999 = 253_370_000_000
_CODES = frozenset(Reason)
UNCONFIRMED = (
    "SELECT seq, id, pane, target, digest, harness, occupant, progress, outcome, reason, detail,"
    " elapsed_ms, time FROM messages WHERE text IS NOT NULL AND outcome = 'unconfirmed' LIMIT 100"
)
"""The rows that a send may read after its first change to the file."""


class _Message(msgspec.Struct):
    id: str = ""
    pane: str = ""
    target: str = ""
    text: str | None = None
    harness: str | None = None
    sender: str | None = None
    occupant: str | None = None
    progress: str | None = None
    outcome: Outcome | None = None
    reason: Reason | None = None
    detail: str = ""
    elapsed_ms: int = 0
    time: Annotated[float, msgspec.Meta(ge=0, le=_YEAR_9999)] = 0


class _Launch(msgspec.Struct):
    pane: str = ""
    step: Literal["stopping", "starting", "started"] | None = None
    run: str | None = None
    replaced: str | None = None


def checked_row(cursor: sqlite3.Cursor, values: tuple[object, ...]) -> sqlite3.Row:
    """A row factory. It knows a message by its `digest` column, and a launch by its `token`."""
    row = sqlite3.Row(cursor, values)
    fields = dict(zip(row.keys(), values, strict=True))
    if _is_later_code(fields.get("reason")):
        fields["reason"] = Reason.UNKNOWN_REASON.value
        row = sqlite3.Row(cursor, tuple(fields.values()))
    try:
        if "digest" in fields:
            message = msgspec.convert(fields, _Message)
            _check_json((message.occupant, AgentRun), (message.progress, Progress))
        elif "token" in fields:
            launch = msgspec.convert(fields, _Launch)
            _check_json((launch.run, AgentRun), (launch.replaced, AgentRun))
    except msgspec.DecodeError:
        # The cause would quote the row, which may hold a message's text.
        raise sqlite3.DataError(f"row {fields.get('seq', '?')} has invalid data") from None
    return row


def _is_later_code(reason: object) -> bool:
    """A release may add a reason code without a new format."""
    if not isinstance(reason, str) or reason in _CODES:
        return False
    return bool(re.fullmatch("[a-z][a-z0-9_]*", reason))


def _check_json(*columns: tuple[str | None, type[msgspec.Struct]]) -> None:
    for text, kind in columns:
        if text is not None:
            msgspec.json.decode(text, type=kind)
