"""What became of a wait, a question, an answer or a lifecycle verb."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from fm_deliver.model.reading import Activity, Cause, Dialog, Source
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import EXIT_CODES, Receipt, with_target

QueueFate = Literal["none", "sent", "returned", "kept", "unknown"]


class Result(Struct, frozen=True, kw_only=True):
    outcome: Literal["done", "failed", "unconfirmed", "deferred"]
    reason: Reason
    target: str
    host: str | None = None
    """Where `target` is, if not on this machine."""
    harness: str | None = None
    activity: Activity = "unknown"
    """As it was last seen."""
    source: Source = "screen"
    """Where `activity` comes from."""
    dialog: Dialog | None = None
    elapsed_ms: int = 0
    detail: str = ""
    """For people: what happened, whether anything was typed, and what to do next."""

    def __post_init__(self) -> None:
        force_setattr(self, "detail", with_target(self.detail, self.target))

    @property
    def exit_code(self) -> int:
        return 0 if self.outcome == "done" else EXIT_CODES[self.outcome]

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.ok


class Waited(Result, frozen=True, kw_only=True):
    given: str
    """The target as the caller wrote it."""


class Interruption(Result, frozen=True, kw_only=True):
    queue: QueueFate = "none"
    """What became of the messages that the agent had queued."""
    prompt: Literal["none", "cleared", "left"] = "none"
    """What became of text that came into the empty input box as the turn ended."""
    receipt: Receipt | None = None
    """Of the message, if one was given and the turn has ended."""


class Launched(Result, frozen=True, kw_only=True):
    """How a launch or a relaunch ended."""

    name: str | None = None
    cwd: str | None = None
    started: bool = False
    """The new agent's program was run, whatever became of it."""
    session: str | None = None
    """The conversation that was resumed."""
    receipt: Receipt | None = None
    """Of the first message, if one was given and the agent became ready for it."""


class Removal(Result, frozen=True, kw_only=True):
    worktree: str | None = None
    """The folder that was deleted."""
    branch: str | None = None
    """The branch that was deleted."""


class Reply(Receipt, frozen=True, kw_only=True):
    """The receipt of a question. It is `unconfirmed` if that went in and no reply came."""

    reply: str | None = None
    source: Source | None = None
    """Where the reply was read."""
    name: str | None = None
    """The agent's name, where several were asked."""


class LastReply(Result, frozen=True, kw_only=True):
    """It is `done` if the last turn has finished, and `deferred` while one runs."""

    reply: str | None = None
    """All that the agent has said in that turn, even if the turn has not ended well."""
    time: float | None = None
    """When it said the last of that, in seconds since the epoch."""


class TranscriptRow(Struct, frozen=True, kw_only=True):
    role: Literal["user", "assistant", "tool"]
    text: str
    """Of a tool call: its command, path or plan, or else its arguments as JSON."""
    time: float | None = None
    """In seconds since the epoch."""
    tool: str | None = None
    """The name of the tool that was called."""


class Firing(Result, frozen=True, kw_only=True):
    """`target` is empty if the condition was a command's success."""

    id: str
    fired: bool = False
    """The action was started, or may have been."""
    status: int | None = None
    """The action's exit status, if its end was seen. A negative one is the signal that ended it."""
    replayed: bool = False
    """This is how an earlier run with the same id ended; nothing was run now."""


class Cancellation(Struct, frozen=True, kw_only=True):
    id: str
    outcome: Literal["done", "failed", "unconfirmed"]
    """`done` if the message was not sent and never will be, or is a task that is dropped."""
    reason: Reason
    target: str
    host: str | None = None
    detail: str

    @property
    def exit_code(self) -> int:
        return 0 if self.outcome == "done" else EXIT_CODES[self.outcome]

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.ok


class QueueItem(Struct, frozen=True, kw_only=True):
    """A task, or a message from `send --durable`, that is not settled."""

    id: str
    target: str
    host: str | None = None
    """Where `target` is, if not on this machine."""
    name: str | None = None
    task: bool
    state: Literal["waiting", "running", "held", "queued", "failed", "unconfirmed"]
    """A task is `held` if it went in and its turn did not end well. A message is `queued` while
    the agent's own queue has it."""
    position: int | None = None
    """Among those that wait for its pane, from 1."""
    text: str
    waits_for: Reason
    cause: Cause | None = None
    """Why the turn failed, if it waits for that."""
    retry_at: float | None = None
    """When the queue goes on by itself, in seconds since the epoch."""
    time: float
    """When it was stored."""
    expires: float | None = None
