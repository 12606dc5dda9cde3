"""What `list` shows, and in which order."""

from typing import Literal

from msgspec import Struct

from fm_deliver.journal import queues
from fm_deliver.journal.outbox import Backlog, Outbox
from fm_deliver.model.errors import JournalError
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.places.endpoint import Look
from fm_deliver.places.locks import is_watched
from fm_deliver.places.setup import Setup
from fm_deliver.sending.addressee import Away, seek

_ACTIVITIES = ("blocked", "unknown", "idle", "busy", "gone")
HeldUp = Literal[
    "unconfirmed",
    "failed",
    "no_watch",
    "in_the_way",
    "paused",
    "turn_failed",
    "turn_interrupted",
    "agent_gone",
]


class AgentRow(Struct, frozen=True, kw_only=True):
    """One agent. It is `gone` if it has crashed and has a name, or has ended with tasks left."""

    reading: Reading
    full_target: str
    """With its server, as in an `Event`."""
    name: str | None
    window: str | None = None
    """The name that its window was given."""
    cwd: str | None = None
    activity_ms: int | None = None
    """How long the activity has lasted, if that is known."""
    stored: int = 0
    """Stored messages that are not settled."""
    held_up: HeldUp | None = None
    """Why they won't go in unless a person acts."""
    retry_at: float | None = None
    """When a watch will tell it to go on after a limit, in seconds since the epoch."""

    @property
    def needs_person(self) -> bool:
        activity = self.reading.activity
        in_the_way = self.reading.composer != "empty" and activity != "busy"
        turn = self.reading.last_turn
        failed = turn is not None and turn.outcome == "failed" and self.retry_at is None
        return activity in ("blocked", "gone") or self.held_up is not None or in_the_way or failed


def urgency(row: AgentRow) -> tuple[bool, bool, bool, int]:
    """The least comes first."""
    activity = row.reading.activity
    return (
        not row.needs_person,
        activity != "blocked",
        row.held_up is None,
        _ACTIVITIES.index(activity),
    )


class StrandedMessages(Struct, frozen=True, kw_only=True):
    """Stored messages for a pane in which no agent was found."""

    target: str
    host: str | None = None
    stored: int


class UnreachableHost(Struct, frozen=True, kw_only=True):
    """A host that gave no list. Its agents may well be running."""

    host: str
    reason: Reason
    detail: str


class UnreadableBackend(Struct, frozen=True, kw_only=True):
    """A multiplexer that runs but can't be read."""

    backend: str
    host: str | None = None
    reason: Reason
    detail: str


class Overview(Struct, frozen=True, kw_only=True):
    """The agents of one or more machines, and what could not be seen."""

    rows: list[AgentRow] = []
    """Those that need a person come first."""
    unreadable: list[UnreadableBackend] = []
    stranded: list[StrandedMessages] = []
    unreachable: list[UnreachableHost] = []


def held_up(
    setup: Setup, key: str, look: Look, reading: Reading, backlog: Backlog
) -> HeldUp | None:
    """A turn ends by itself, and a limit passes. A draft or a dialog does not."""
    hold = queues.get(setup.journal, key).hold
    if backlog.stuck:
        return "unconfirmed" if backlog.in_doubt else "failed"
    if reading.activity == "gone":
        return "agent_gone"
    if queues.pause_of(setup.journal, key) == look.capture.identity:
        return "paused"
    if not (backlog.messages or backlog.has_tasks):
        return None
    task = Outbox(setup.journal).first_task(key) if backlog.has_tasks else None
    if task and seek(setup, setup.journal.get(task.id), task) == Away(Reason.PANE_REPLACED):
        return "agent_gone"
    if hold and hold.retry_at is None and reading.activity != "busy":
        return "turn_interrupted" if hold.reason is Reason.TURN_INTERRUPTED else "turn_failed"
    if not is_watched(setup.state):
        return "no_watch"
    return None if reading.composer == "empty" or not backlog.messages else "in_the_way"


def backlogs(setup: Setup) -> dict[str, Backlog]:
    """By `Endpoint.key`. Empty if the journal can't be read."""
    try:
        outbox, paused = Outbox(setup.journal), queues.paused(setup.journal)
        return dict.fromkeys(paused, Backlog(0, False, False, False)) | outbox.backlogs()
    except JournalError:
        return {}
