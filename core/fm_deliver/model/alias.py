"""Names that a plugin gives to panes."""

from collections.abc import Callable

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
