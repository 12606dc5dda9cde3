"""What `list` shows, and in which order."""

from typing import Literal, NamedTuple

from msgspec import Struct

from fm_deliver.journal.outbox import Outbox
from fm_deliver.model.errors import JournalError
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.places.locks import is_watched
from fm_deliver.places.setup import Setup

_ACTIVITIES = ("blocked", "unknown", "idle", "busy", "gone")
HeldUp = Literal["unconfirmed", "failed", "no_watch", "in_the_way"]


class AgentRow(Struct, frozen=True, kw_only=True):
    """One live agent."""

    reading: Reading
    full_target: str
    """With its server, as in an `Event`."""
    name: str | None
    cwd: str | None = None
    activity_ms: int | None = None
    """How long the activity has lasted, if that is known."""
    stored: int = 0
    """Stored messages that are not settled."""
    held_up: HeldUp | None = None
    """Why they won't go in unless a person acts."""

    @property
    def needs_person(self) -> bool:
        activity = self.reading.activity
        in_the_way = self.reading.composer != "empty" and activity != "busy"
        return activity == "blocked" or self.held_up is not None or in_the_way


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


class Backlog(NamedTuple):
    messages: int
    trouble: HeldUp | None
    """What is wrong, whatever the pane shows."""

    def held_up(self, reading: Reading) -> HeldUp | None:
        """A turn ends by itself. A draft or a dialog does not."""
        return self.trouble or (None if reading.composer == "empty" else "in_the_way")


def backlogs(setup: Setup) -> dict[str, Backlog]:
    """By `Endpoint.key`. Empty if the journal can't be read."""
    try:
        rows = Outbox(setup.journal).backlogs()
    except JournalError:
        return {}
    unserved: HeldUp | None = "no_watch" if rows and not is_watched(setup.state) else None
    return {
        pane: Backlog(count, "unconfirmed" if doubt else "failed" if out_of_line else unserved)
        for pane, count, doubt, out_of_line in rows
    }
