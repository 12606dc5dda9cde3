"""Checks each row as it is read, so that nonsense in the journal is damage and not a crash.

Records whose types are defined above this module are checked by `Database.decode`.
"""

import re
import sqlite3
from typing import Annotated, Literal

import msgspec

from fm_deliver.delivery.endpoint import AgentRun
from fm_deliver.delivery.progress import Progress
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Outcome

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
        raise sqlite3.DataError(f"row {fields.get('seq', '?')} holds nonsense") from None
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
