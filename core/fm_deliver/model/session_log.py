"""The contract for a reader of an agent's own log. Readers find and parse; they never judge."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, Self

from msgspec import Struct

from fm_deliver.model.capture import Process
from fm_deliver.model.reading import Cause


class LogEvent(Struct, frozen=True, kw_only=True):
    kind: Literal["message", "reply", "finished", "failed", "interrupted", "refused"]
    """A user's message entered the conversation; the agent wrote text; its turn ended; or a hook
    refused a submitted message, which then has no `message` event."""
    text: str = ""
    """The whole message or reply, or what the agent said about the failure or the refusal."""
    time: float | None = None
    """In seconds since the epoch."""
    cause: Cause | None = None
    """Why the turn failed. None counts as `other`."""
    retry_at: float | None = None
    """When the limit that failed it ends, in seconds since the epoch."""
    withdrawn: str = ""
    """The message that an interrupt or a failure made the agent take out of its conversation."""


class ToolCall(Struct, frozen=True, kw_only=True):
    id: str
    name: str = ""
    about: Literal["command", "path", "plan", "other"] = "other"
    text: str = ""
    """The whole command, path or plan, or else the arguments as JSON."""
    time: float | None = None
    """In seconds since the epoch."""
    ended: bool = False
    """It has run, or was refused. A record that says only this has nothing else but the `id`."""


class Usage(Struct, frozen=True, kw_only=True):
    model: str | None = None
    """The model in use, as the agent's option for choosing one takes it."""
    context_tokens: int | None = None
    """The size of the last request, with its cached part."""


class AgentStatus(Struct, frozen=True, kw_only=True):
    """What an agent says that it is doing at this moment."""

    activity: Literal["idle", "busy", "blocked"]
    """`blocked` is a dialog, which may not have been drawn yet."""
    since: float
    """In seconds since the epoch."""
    detached: bool = False
    """The conversation runs in the background, and the exit command doesn't end it."""


class RunningAgent(Struct, frozen=True, kw_only=True):
    """What this machine knows of one run of an agent."""

    processes: tuple[Process, ...]
    """The pane's foreground, the agent's own process first."""
    cwd: str
    env: Mapping[str, str]
    """The agent's environment, which says where its home is."""
    since: float
    """When it started, in seconds since the epoch."""


class SessionLog(ABC):
    """One conversation. It reads only the tail, leaves a half-written record, and never writes.

    A log that can't be read raises `OSError`. A record that makes no sense is passed over.
    """

    TAIL: ClassVar[int | None] = None
    """About how many positions a turn takes. Set it only if reading may begin at any number."""

    def __init__(self, place: str) -> None:
        """`place` is all that another process needs in order to open the same log."""
        self.place = place

    @classmethod
    def owned_by(cls, agent: RunningAgent) -> Self | None:
        """The conversation that this very process is in, if something ties the two for certain."""
        return None

    @classmethod
    def status_of(cls, agent: RunningAgent) -> AgentStatus | None:
        """For an agent that keeps its status on record. A send asks before every write."""
        return None

    @classmethod
    def titled(cls, agent: RunningAgent, title: str) -> Self | None:
        """The conversation that the pane's title names, unless it could name another too."""
        return None

    @classmethod
    def can_refuse(cls, agent: RunningAgent) -> bool:
        """Whether a hook may still refuse a message that the screen already shows as sent."""
        return False

    @classmethod
    @abstractmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        """The conversations of exactly the agent's directory that changed since it started."""

    @property
    @abstractmethod
    def session(self) -> str:
        """The id by which the agent resumes this conversation."""

    @abstractmethod
    def end(self) -> int:
        """The position after the last whole record."""

    @abstractmethod
    def after(self, position: int) -> tuple[Sequence[LogEvent], int]:
        """The events since `position`, in order, and the position to go on from. 0 is the start."""

    @abstractmethod
    def last(self) -> LogEvent | None:
        """The newest event, or None if the tail has none.

        After `message` or `reply` a turn is running, unless the agent has died since.
        """

    def with_calls(self, position: int) -> tuple[Sequence[LogEvent | ToolCall], int]:
        """As `after`, with each tool call once, where it was made. The ends of turns may lack."""
        return self.after(position)

    def pending_calls(self) -> Sequence[ToolCall]:
        """The tool calls of the running turn that have not ended, oldest first."""
        return ()

    def usage(self) -> Usage:
        """As much as the tail tells."""
        return Usage()

    def chosen_model(self, since: float, given: str | None) -> str | None:
        """The model that a person has changed to, in a run that began at `since` with `given`."""
        return None

    def failure(self, words: str, time: float) -> LogEvent:
        """What a failure means that only the screen tells of, by the mark `activity.failed`."""
        return LogEvent(kind="failed", text=words, time=time)

    def recent(self) -> Sequence[LogEvent]:
        """The last events, in order. A reader may leave out as many of the older as it likes."""
        return self.after(0)[0]

    def queued(self, position: int) -> Sequence[str]:
        """The messages that the agent has put in its queue since `position`, and not taken back."""
        return ()
