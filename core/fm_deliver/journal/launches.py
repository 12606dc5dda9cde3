"""The record of each agent that was launched or named, and of which run replaced which."""

import time
from collections.abc import Iterator
from typing import Literal

import msgspec

from fm_deliver.journal.database import as_json
from fm_deliver.journal.messages import Journal
from fm_deliver.model.capture import AgentRun


class Profile(msgspec.Struct, frozen=True, kw_only=True):
    """How an agent is started."""

    harness: str
    cwd: str
    model: str | None = None
    args: tuple[str, ...] = ()
    session: str | None = None
    args_hidden: bool = False
    """A person started it, and its process doesn't show all of its arguments."""


class Changes(msgspec.Struct, frozen=True, kw_only=True):
    """What a relaunch was asked to change. `None` keeps a thing as it was."""

    resume: bool = False
    harness: str | None = None
    model: str | None = None
    args: tuple[str, ...] | None = None


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    """What was known of an agent before its stop, and can't be learnt afterwards."""

    profile: Profile
    env: dict[str, str]
    run: AgentRun
    log: str | None = None
    """The place of the conversation's log."""
    whole: bool = False
    """`env` is all that the agent had."""


class Pending(msgspec.Struct, frozen=True, kw_only=True):
    request: Changes
    origin: Origin
    log_end: int | None = None
    """Where the conversation's log ended after the stop."""


class Launch(msgspec.Struct, frozen=True, kw_only=True):
    token: str
    pane: str
    name: str | None
    step: Literal["stopping", "starting", "started"]
    profile: Profile
    run: AgentRun
    """Only the pane's identity, until the agent has been seen."""
    replaced: AgentRun | None = None
    pending: Pending | None = None
    time: float = 0
    """When it was last saved."""


def save(journal: Journal, launch: Launch) -> None:
    """Record the step that is about to be taken. A name leaves any other pane that had it."""
    records = (launch.profile, launch.run, launch.replaced, launch.pending)
    with journal.database.transaction() as connection:
        connection.execute(
            "UPDATE launches SET name = NULL WHERE name = ? AND pane != ?",
            (launch.name, launch.pane),
        )
        # A relaunch may give the pane a new identity, and its queue stays paused.
        connection.execute(
            "UPDATE queues SET paused = ? WHERE pane = ? AND paused = ?",
            (launch.run.pane, launch.pane, launch.replaced and launch.replaced.pane),
        )
        connection.execute(
            "INSERT OR REPLACE INTO launches"
            " (token, pane, name, step, profile, run, replaced, pending, time)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                launch.token,
                launch.pane,
                launch.name,
                launch.step,
                *map(as_json, records),
                time.time(),
            ),
        )
    if launch.replaced and not launch.pending:
        journal.database.scrub()


def rename(journal: Journal, launch: Launch, name: str) -> None:
    """The runs that it took over from get the name too, and keep their times."""
    with journal.database.transaction() as connection:
        connection.execute(
            "UPDATE launches SET name = NULL WHERE name = ? AND pane != ?", (name, launch.pane)
        )
        connection.execute(
            "UPDATE launches SET name = ? WHERE pane = ? AND (token = ? OR name = ?)",
            (name, launch.pane, launch.token, launch.name),
        )


def forget(journal: Journal, launch: Launch) -> None:
    with journal.database.transaction() as connection:
        connection.execute("DELETE FROM launches WHERE token = ?", (launch.token,))
    journal.database.scrub()


def latest_in(journal: Journal, pane: str) -> Launch | None:
    query = "SELECT * FROM launches WHERE pane = ? ORDER BY seq DESC LIMIT 1"
    return next(_launches(journal, query, pane), None)


def latest_named(journal: Journal, name: str) -> Launch | None:
    query = "SELECT * FROM launches WHERE name = ? ORDER BY seq DESC LIMIT 1"
    return next(_launches(journal, query, name), None)


def named(journal: Journal) -> list[Launch]:
    """Each pane's latest launch, if that has a name and has finished."""
    query = (
        "SELECT * FROM launches WHERE seq IN (SELECT max(seq) FROM launches GROUP BY pane)"
        " AND name IS NOT NULL AND step = 'started'"
    )
    return list(_launches(journal, query))


def name_in(journal: Journal, pane: str, run: AgentRun) -> str | None:
    """The name of that run, or of the one that has taken over from it."""
    launch = latest_in(journal, pane)
    ours = launch and (launch.run.may_be(run) or launch.run == successor(journal, pane, run))
    return launch.name if launch and (ours or launch.replaced == run) else None


def successor(
    journal: Journal, pane: str, run: AgentRun, *, resumed: bool = False
) -> AgentRun | None:
    """The newest run that took over from `run` by relaunches alone. `pane` is `Endpoint.key`.

    With `resumed`, each of them has to have gone on with the conversation.
    """
    query = "SELECT * FROM launches WHERE pane = ? AND step = 'started' ORDER BY seq"
    found = None
    for launch in _launches(journal, query, pane):
        if launch.replaced == (found or run) and (launch.profile.session or not resumed):
            found = launch.run
    return found


def _launches(journal: Journal, query: str, *values: object) -> Iterator[Launch]:
    for row in journal.database.query(query, *values):
        yield journal.database.decode(row, Launch, "profile", "run", "replaced", "pending")
