"""Something that happened, kept until it is old, for whoever wants to be woken by it."""

from typing import Any

from msgspec import Struct

NEEDS_PERSON = "needs_person"
"""In a choice of kinds, it stands for every event that needs a person."""
KINDS = (
    *("turn_finished", "turn_failed", "turn_interrupted", "dialog_opened", "agent_gone"),
    *("quiet_too_long", "busy_too_long", "message_delivered", "message_held", "message_expired"),
    *("message_failed", "message_unconfirmed", "task_finished", "queue_held", "agent_revived"),
    *("inbox_unread", "duty_failed", "when_ended", "exec_failed", "digest_stuck"),
)


class Event(Struct, frozen=True, kw_only=True):
    """Never holds a message's text."""

    seq: int = 0
    """Given when it is recorded. It rises with each event, and is never used again."""
    time: float = 0.0
    """When it was recorded, in seconds since the epoch."""
    kind: str
    """A stable code, such as `turn_finished`. A plugin's own kinds start with its name."""
    target: str | None = None
    name: str | None = None
    """The name that the agent was given at launch."""
    harness: str | None = None
    id: str | None = None
    """Of what it is about besides a pane, such as a stored message."""
    reason: str | None = None
    detail: str = ""
    """For people: what happened, and what to do next."""
    needs_person: bool = False
    """Something has stopped, and won't go on by itself."""
    data: dict[str, Any] = {}
    """JSON values that depend on the kind."""
