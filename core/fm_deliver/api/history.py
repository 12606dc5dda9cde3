"""Choosing receipts from the journal. A pane need not exist any more to be asked about."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import get_args

import msgspec

from fm_deliver.api.moments import Moment, epoch_seconds
from fm_deliver.api.setup import Setup
from fm_deliver.api.targets import locate
from fm_deliver.delivery.pruning import prune_receipts
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Outcome, Receipt
from fm_deliver.model.target import parse_target

_Condition = tuple[str, list[object]]
_MOST_ROWS = 2**63 - 1
# From a launch under that name until the pane's next launch under another.
_WHILE_NAMED = """EXISTS (SELECT 1 FROM launches AS named
    WHERE named.name = ? AND named.pane = messages.pane AND named.time <= messages.time
    AND NOT EXISTS (SELECT 1 FROM launches AS later WHERE later.pane = named.pane
        AND later.seq > named.seq AND later.time <= messages.time))"""


def receipts(
    setup: Setup,
    *,
    target: str | None,
    outcome: Outcome | Iterable[Outcome] | None,
    since: Moment | None,
    until: Moment | None,
    limit: int | None,
) -> list[Receipt]:
    if limit is not None and not (isinstance(limit, int) and 0 <= limit <= _MOST_ROWS):
        raise InputError(Reason.BAD_ARGUMENT, "The limit is a whole number, 0 or more.")
    conditions = [_between(since, until)]
    if outcome:
        conditions.append(_ended_as([outcome] if isinstance(outcome, str) else list(outcome)))
    if target is not None:
        conditions.append(_sent_to(setup, target))
    where = " AND ".join(f"({clause})" for clause, _ in conditions)
    values = [value for _, each in conditions for value in each]
    values.append(-1 if limit is None else limit)
    query = f"SELECT * FROM messages WHERE {where} ORDER BY seq DESC LIMIT ?"
    database = setup.journal.database
    # Read first, so that a journal with nonsense in it is refused before it is changed.
    rows = database.query(query, *values)
    if prune_receipts(database, setup.config.journal.keep_days):
        rows = database.query(query, *values)
    return [msgspec.convert(dict(row), Receipt, strict=False) for row in reversed(rows)]


def _between(since: Moment | None, until: Moment | None) -> _Condition:
    if since is None and until is None:
        return "1", []
    first = -math.inf if since is None else epoch_seconds(since)
    last = math.inf if until is None else epoch_seconds(until)
    if first >= last:
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"No time lies between {since} and {until}. `since` is the earlier one, and a date "
            "means the start of that day.",
        )
    return "time >= ? AND time < ?", [first, last]


def _ended_as(outcomes: list[Outcome]) -> _Condition:
    known = get_args(Outcome)
    for outcome in outcomes:
        if outcome not in known:
            raise InputError(
                Reason.BAD_ARGUMENT, f"{outcome!r} is not an outcome. Use {', '.join(known)}."
            )
    return _among("outcome", outcomes)


def _sent_to(setup: Setup, text: str) -> _Condition:
    backends, database = setup.registry.backends, setup.journal.database
    wanted = parse_target(text, backends)
    if database.query("SELECT 1 FROM launches WHERE name = ? LIMIT 1", text):
        return f"asked = ? OR {_WHILE_NAMED}", [text, text]
    with suppress(Error):
        endpoint = locate(setup, text)
        endpoint.backend.capture(endpoint.address)
        if endpoint.address == wanted.address:
            return "pane = ?", [endpoint.key]
        return "pane = ? OR asked = ?", [endpoint.key, text]
    panes = []
    for row in database.query("SELECT DISTINCT pane FROM messages"):
        with suppress(InputError):
            pane = parse_target(str(row["pane"]), backends)
            same = wanted.backend in (None, pane.backend) and wanted.server in (None, pane.server)
            if same and wanted.address == pane.address:
                panes.append(row["pane"])
    clause, values = _among("pane", panes)
    return f"{clause} OR ? IN (asked, target, pane)", [*values, text]


def _among(column: str, choices: Iterable[object]) -> _Condition:
    values = list(choices)
    return f"{column} IN ({', '.join('?' * len(values))})", values
