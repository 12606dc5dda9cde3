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
    identity: str | None = None
    """`Capture.identity`, if known. A pane with another is not the one that was meant."""
    check: Callable[[], None] | None = None
    """Called just before each write. It raises an `Error` if the name no longer holds."""


class Started(Struct, frozen=True, kw_only=True):
    """An agent that a launch or a relaunch has started."""

    names: tuple[str, ...]
    """The plugin's own aliases for that pane, as they were before a relaunch."""
    target: str
    """With its server."""
    identity: str
    harness: str
    cwd: str
    model: str | None
