"""Checks each row as it is read, so that nonsense in the journal is damage and not a crash."""

import sqlite3
from typing import Annotated, Literal

import msgspec

from fm_deliver.delivery.endpoint import AgentRun
from fm_deliver.delivery.progress import Progress
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Outcome

_YEAR_9999 = 253_370_000_000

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
    profile: str | None = None
    run: str | None = None
    replaced: str | None = None
    pending: str | None = None


class _Profile(msgspec.Struct):
    harness: str
    cwd: str


class _Pending(msgspec.Struct):
    request: dict[str, object]
    origin: dict[str, object]


def checked_row(cursor: sqlite3.Cursor, values: tuple[object, ...]) -> sqlite3.Row:
    """A row factory. It knows a message by its `digest` column, and a launch by its `token`."""
    row = sqlite3.Row(cursor, values)
    fields = dict(zip(row.keys(), values, strict=True))
    try:
        if "digest" in fields:
            message = msgspec.convert(fields, _Message)
            _check_json((message.occupant, AgentRun), (message.progress, Progress))
        elif "token" in fields:
            launch = msgspec.convert(fields, _Launch)
            _check_json((launch.profile, _Profile), (launch.pending, _Pending))
            _check_json((launch.run, AgentRun), (launch.replaced, AgentRun))
    except msgspec.DecodeError:
        # The cause would quote the row, which may hold a message's text.
        raise sqlite3.DataError(f"row {fields.get('seq', '?')} holds nonsense") from None
    return row


def _check_json(*columns: tuple[str | None, type[msgspec.Struct]]) -> None:
    for text, kind in columns:
        if text is not None:
            msgspec.json.decode(text, type=kind)
