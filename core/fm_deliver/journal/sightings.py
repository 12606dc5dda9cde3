"""What `watch` last knew of each agent. It changes in the transaction that records an event."""

import time
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from fm_deliver.journal.messages import Journal
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.reading import Activity

CONFIRM_EVERY_SECONDS = 5
_CURRENT_SECONDS = 3 * CONFIRM_EVERY_SECONDS


class Sighting(msgspec.Struct, frozen=True, kw_only=True):
    run: AgentRun
    harness: str
    activity: Activity = "unknown"
    since: float | None = None
    """When the activity began, if that was seen."""
    noticed: float = 0
    """When it was first seen or, unless busy, the pane last stirred. Limits count from here."""
    overdue: int = 0
    """How often the activity has been reported as too long."""
    reported: float = 0
    """When it last was."""
    turn_open: bool = False
    """The screen has shown a turn whose end has not been recorded."""
    dialog: str | None = None
    """A digest of the open dialog, which has been reported."""
    log: str | None = None
    position: int = 0
    """Every turn's end before this place in the log has been dealt with."""
    handled: int = 0
    """So has every one among this many of the log's events after that place."""
    accounted: float = 0
    """And every one before this time, in whichever log."""


def since(journal: Journal, pane_key: str, run: AgentRun, activity: Activity) -> float | None:
    """When `watch` saw this activity begin. None if it didn't, or has not looked of late."""
    query = "SELECT pane, sighting FROM sightings WHERE pane = ? AND confirmed > ?"
    rows = journal.database.query(query, pane_key, time.time() - _CURRENT_SECONDS)
    seen = _decoded(rows).get(pane_key)
    if seen and seen.run.may_be(run) and seen.activity == activity:
        return seen.since
    return None


def of_pane(journal: Journal, pane_key: str) -> Sighting | None:
    query = "SELECT pane, sighting FROM sightings WHERE pane = ?"
    return _decoded(journal.database.query(query, pane_key)).get(pane_key)


def on_server(journal: Journal, server: str) -> dict[str, Sighting]:
    """By `Endpoint.key`. `server` is such a key without its address."""
    query = "SELECT pane, sighting FROM sightings WHERE server = ?"
    return _decoded(journal.database.query(query, server))


def save(journal: Journal, server: str, pane_key: str, sighting: Sighting | None) -> None:
    """None forgets the pane."""
    with journal.database.transaction() as connection:
        if sighting is None:
            connection.execute("DELETE FROM sightings WHERE pane = ?", (pane_key,))
            return
        connection.execute(
            "INSERT OR REPLACE INTO sightings VALUES (?, ?, ?, ?)",
            (pane_key, server, msgspec.json.encode(sighting).decode(), time.time()),
        )


def confirm(journal: Journal, pane_keys: Iterable[str]) -> None:
    """Note that these sightings still hold."""
    now = time.time()
    if rows := [(now, key) for key in pane_keys]:
        with journal.database.transaction() as connection:
            connection.executemany("UPDATE sightings SET confirmed = ? WHERE pane = ?", rows)


def _decoded(rows: Iterable[tuple[str, str]]) -> dict[str, Sighting]:
    """One that makes no sense is passed over, and the next look replaces it."""
    found = {}
    for pane, sighting in rows:
        with suppress(msgspec.DecodeError):
            found[pane] = msgspec.json.decode(sighting, type=Sighting)
    return found
