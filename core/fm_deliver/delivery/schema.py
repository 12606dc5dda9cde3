"""The journal's format. Its version is the number of migrations; a released one never changes."""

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
        time REAL NOT NULL
    )""",
    "CREATE INDEX unsettled ON messages (pane, seq) WHERE text IS NOT NULL",
)

MIGRATIONS = (_FORMAT_1,)
