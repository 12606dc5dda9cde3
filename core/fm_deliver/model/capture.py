"""What a backend saw in a pane. `None` always means "can't know", never "no"."""

from typing import Literal

from msgspec import Struct


class Process(Struct, frozen=True, kw_only=True):
    argv: tuple[str, ...]
    pid: int | None = None
    started: str | None = None
    """Opaque. With `pid`, it tells this process from a later one with the same number."""
    executable: str | None = None
    stopped: bool = False
    relays_to: "tuple[Process, ...]" = ()
    """The foreground of a terminal that it has opened for a child, as `script` does."""
    redirected: bool = False
    """Its output is known to go to a pipe or a file, and not to a terminal."""
    line_mode: bool | None = None
    """Its terminal holds keys back until Enter, so no editor of its own is reading them."""


class Capture(Struct, frozen=True, kw_only=True):
    screen: str
    """The live screen from the top, a line for each row. A style may stay open across rows."""
    styled: bool = False
    """`screen` has the program's SGR sequences, so text without any is really unstyled."""
    cols: int | None = None
    rows: int | None = None
    cursor: tuple[int, int] | None = None
    """Column and row from 0, in cells, whether or not the cursor is visible."""
    cursor_visible: bool | None = None
    foreground: tuple[Process, ...] | None = None
    """The terminal's foreground process group, leader first."""
    identity: str = ""
    """Opaque. It differs once the pane's address has been reused for another pane."""
    title: str | None = None
    window: str | None = None
    """The name that its window was given, and not one that the multiplexer made up."""
    cwd: str | None = None
    scrolled: bool = False
    """The pane is in copy mode, or `screen` shows scrollback: typing is not safe."""
    input_off: bool = False
    dead: bool = False
    """The pane's program has exited and the multiplexer keeps its last screen."""
    typed_at: float | None = None
    """No person's key has gone to the pane after this time, in seconds since the epoch."""
    rows_joined: bool = False
    """Rows that the terminal wrapped come as one line."""
    blank_rows_dropped: bool = False
    agent_activity: Literal["idle", "busy", "blocked"] | None = None
    """The multiplexer's own idea of the agent's state. It counts where the screen tells nothing."""
    token: str = ""
    """The backend's note to itself, which it gets back with a write as `seen.token`."""


class AgentRun(Struct, frozen=True, kw_only=True):
    """Tells one run of an agent in one pane from every other, as far as the backend can."""

    pane: str = ""
    pid: int | None = None
    started: str | None = None

    def may_be(self, other: "AgentRun") -> bool:
        unknown = self.pid is None or other.pid is None
        return self.pane == other.pane and (unknown or self == other)

    def lives(self) -> bool:
        """Whether its process still exists, in the foreground or not."""
        return bool(self.pid and is_running(self.pid))


def is_running(pid: int) -> bool:
    import psutil

    try:
        return pid > 0 and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.AccessDenied:
        return True
    except (psutil.Error, OverflowError):
        return False
