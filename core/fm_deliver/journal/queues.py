"""Where each pane's queue stands. That is forgotten once the queue is empty, except for a pause."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec

from fm_deliver.journal import events, launches
from fm_deliver.journal.database import as_json
from fm_deliver.journal.launches import Origin
from fm_deliver.journal.messages import Journal
from fm_deliver.journal.outbox import Outbox, Stored
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.event import Event
from fm_deliver.model.reading import Cause
from fm_deliver.model.reasons import Reason


class Given(msgspec.Struct, frozen=True, kw_only=True):
    """What was last typed from the queue, or is about to be."""

    id: str
    time: float
    run: AgentRun
    bare: bool = False
    """It only said to go on, and relies on the conversation to have the task."""


class Hold(msgspec.Struct, frozen=True, kw_only=True):
    """A turn that did not end well."""

    reason: Reason
    """`turn_failed`, `turn_interrupted` or `agent_gone`."""
    time: float
    cause: Cause | None = None
    retry_at: float | None = None
    """When the queue goes on by itself. None if that takes a person."""
    detail: str = ""
    prompt_dropped: bool = False
    """The agent has taken the running task out of its conversation."""


class Queue(msgspec.Struct, kw_only=True):
    given: Given | None = None
    task: str | None = None
    """The last task that was given, until a turn has ended well."""
    hold: Hold | None = None
    released: float = 0
    """The time of the last hold that was lifted."""
    resumed: float = 0
    """When a person asked it to go on, until it has."""
    retries: int = 0
    revivals: int = 0
    """Both count from the last turn that ended well."""
    revived: AgentRun | None = None
    """The last run that a revival set out to replace."""
    quit: AgentRun | None = None
    """The last run that was seen to end without a crash."""
    origin: Origin | None = None
    """How the agent was started, which can't be learnt after a crash."""

    @property
    def is_asked_to_go_on(self) -> bool:
        return self.hold is not None and self.resumed >= self.hold.time


class Line(NamedTuple):
    """A pane's queue at one moment."""

    queue: Queue
    running: list[Stored]
    head: Stored | None
    paused: str | None

    @property
    def lead(self) -> Stored | None:
        return self.running[-1] if self.running else self.head


class _Row(msgspec.Struct):
    progress: Queue


def get(journal: Journal, pane: str) -> Queue:
    rows = journal.database.query("SELECT progress FROM queues WHERE pane = ?", pane)
    return journal.database.decode(rows[0], _Row, "progress").progress if rows else Queue()


def read_line(journal: Journal, pane: str) -> Line:
    outbox = Outbox(journal)
    queue, running = get(journal, pane), outbox.in_state("running", pane)
    return Line(queue, running, outbox.head(pane), pause_of(journal, pane))


@contextmanager
def editing(journal: Journal, pane: str) -> Iterator[Queue]:
    """The block is one transaction."""
    with journal.database.transaction(synced=True) as connection:
        queue = get(journal, pane)
        yield queue
        connection.execute(
            "INSERT INTO queues (pane, progress) SELECT ?1, ?2 WHERE EXISTS"
            " (SELECT 1 FROM outbox WHERE state IN ('waiting', 'running') AND pane = ?1)"
            " ON CONFLICT (pane) DO UPDATE SET progress = ?2",
            (pane, as_json(queue)),
        )


def record(
    journal: Journal,
    about: Stored,
    kind: str,
    reason: Reason | None,
    detail: str,
    *,
    needs_person: bool = False,
    key: str | None = None,
    **data: object,
) -> None:
    """Record an event about a stored message. `key` is as for `events.record`."""
    pane = journal.get(about.id).pane
    event = Event(
        kind=kind,
        target=pane,
        name=launches.name_in(journal, pane, about.addressee.run),
        harness=about.addressee.harness,
        id=about.id,
        reason=reason,
        detail=detail,
        needs_person=needs_person,
        data={"cause": None, "retry_at": None, **data} if kind == "queue_held" else data,
    )
    events.record(journal.database, event, key=key)


def paused(journal: Journal) -> dict[str, str]:
    """By `Endpoint.key`, the identity of the pane that was paused. Its address may be reused."""
    query = "SELECT pane, paused FROM queues WHERE paused IS NOT NULL"
    return dict(map(tuple, journal.database.query(query)))


def pause_of(journal: Journal, pane: str) -> str | None:
    rows = journal.database.query("SELECT paused FROM queues WHERE pane = ?", pane)
    return rows[0]["paused"] if rows else None


def set_paused(journal: Journal, pane: str, identity: str | None) -> None:
    with journal.database.transaction(synced=True) as connection:
        connection.execute(
            "INSERT INTO queues VALUES (?1, ?2, '{}') ON CONFLICT (pane) DO UPDATE SET paused = ?2",
            (pane, identity),
        )
        connection.execute("DELETE FROM queues WHERE paused IS NULL AND progress = '{}'")
