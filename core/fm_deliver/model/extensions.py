"""What a plugin can add besides backends and harnesses: names, duties and operations."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct


class Alias(Struct, frozen=True, kw_only=True):
    name: str
    """What `list` shows."""
    target: str
    """`BACKEND[@SERVER]:ADDRESS`."""
    harness: str | None = None
    host: str | None = None
    """The ssh destination of a pane on another machine."""
    variant: bool = False
    """The agent reads as `harness` but starts in another way, so a relaunch has to name one."""
    no_messages: str | None = None
    """Why `send` and `ask` are refused under this name. Other verbs still work."""
    check: Callable[[], None] | None = None
    """Called just before each write. It raises an `Error` if the name no longer holds."""


class Started(Struct, frozen=True, kw_only=True):
    """An agent that a launch or a relaunch has started."""

    names: tuple[str, ...] = ()
    """After a relaunch, the plugin's own aliases for that pane."""
    target: str
    host: str | None = None
    harness: str
    cwd: str
    model: str | None
    """None if fm-deliver did not choose it."""


class Duty(Protocol):
    def tick(self) -> None:
        """Start what is due, and return at once."""

    def finish(self) -> None:
        """Wait for the work that is under way, and start no more."""


class Operation(NamedTuple):
    function: str
    """`module:name`. It gets `setup` and the request's arguments by keyword, and returns what
    msgspec can encode.
    A function with the parameter `spent` gets the seconds since the request was first sent."""
    effect: Literal["reads", "resumable", "once"]
    """If the process on the host dies half way, only `resumable` changes are taken up again."""
