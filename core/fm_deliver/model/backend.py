"""The contract for a multiplexer. Backends see and type; they never judge."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from fm_deliver.model.capture import Capture, Process
from fm_deliver.model.errors import BackendError
from fm_deliver.model.reasons import Reason

CHECKS = {
    "live": "checked on the real program",
    "recordings": "not verified on the real program: checked on recordings",
    "stand-in": "not verified on the real program: checked on a stand-in",
    "unverified": "not verified on the real program",
}


class Checked(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a backend or a harness was tested against."""

    how: Literal["live", "recordings", "stand-in", "unverified"] = "unverified"
    """`live` means on the real program."""
    versions: tuple[str, ...] = ()
    """The versions of the program that it was checked on, or written for."""

    @property
    def verified(self) -> bool:
        return self.how == "live"


class Program(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How `doctor` finds a multiplexer or an agent on PATH, and asks each copy for its version."""

    names: tuple[str, ...] | None = None
    """Its commands, if any. The default is a backend's name, or a harness's first process name."""
    version_args: tuple[str, ...] | None = None
    """If empty, no copy is run. That is a backend's default; an agent's is `--version`."""


class BackendSpec(Struct, frozen=True, kw_only=True):
    """All that is known of a backend before its module is imported."""

    name: str
    load: str
    """Where the `Backend` subclass is, as `module:Class`."""
    markers: tuple[str, ...] = ()
    """Environment variables, any of which shows that we run in one of its panes."""
    depth: int = 0
    """If we have the markers of several, and no ancestor tells, we are in the deepest."""
    private: bool = False
    """Its panes belong to the calling process, and end with it."""
    detached: bool = False
    """`launch` opens its pane here when the caller is in no multiplexer."""
    restarts: bool = False
    """It has `Backend.hold` and `Backend.restart`, so a relaunch need not type into a shell."""
    checked: Checked = Checked()
    program: Program = Program()
    clients: tuple[str, ...] = ()
    """Its programs that show its panes. An agent may be behind one that runs in another's pane."""


class PaneInfo(Struct, frozen=True, kw_only=True):
    address: str
    """The one name that the other methods take. It stays, wherever the pane is moved."""
    aliases: tuple[str, ...] = ()
    """Other names that a user may give. They need not be unique."""
    foreground: tuple[Process, ...] | None = None
    """If known, it saves capturing panes that hold only a shell."""


class Backend(ABC):
    """One multiplexer server.

    Every method gives up after `timeout` seconds and fails only with `BackendError`. A missing
    pane is `no_pane`, never a blank capture or another pane. A server that doesn't answer is
    `backend_timeout`, never `no_pane`. A failed write sets `maybe_written` unless nothing can have
    gone in. No error holds the text. Methods may be called from several threads at once.
    """

    timeout: float = 5.0

    def __init__(self, server: str | None = None) -> None:
        """Do no I/O beyond reading the environment. `server` is what follows `@` in a target."""
        self.server = server or self.default_server()

    def default_server(self) -> str:
        """The server that we run in, else the usual one, spelt as a target would give it."""
        return ""

    def other_servers(self) -> Sequence[str]:
        """The user's other servers, spelt as `server` is, for `list` and `watch`."""
        return ()

    def own_pane(self) -> str | None:
        """The address of the pane that this process runs in, if it is on this server."""
        return None

    @abstractmethod
    def panes(self) -> Sequence[PaneInfo]:
        """Every terminal pane."""

    @abstractmethod
    def capture(self, address: str) -> Capture:
        """The pane as it is now."""

    @abstractmethod
    def paste(self, address: str, text: str, seen: Capture) -> None:
        """Write `text` unchanged, as one bracketed paste, to this pane alone, and press nothing.

        `seen` is the capture that the decision rests on. A backend that can tell, at the moment of
        the write, that the pane or its foreground program is no longer that one raises
        `write_refused`. So does any backend whose pane is dead or not taking input.
        """

    def paste_bracketed(self, address: str, text: str, seen: Capture) -> None:
        """As `paste`, with the brackets even if the program has turned them off for a moment."""
        self.paste(address, text, seen)

    @abstractmethod
    def press(self, address: str, keys: Sequence[str], seen: Capture) -> None:
        """Press keys, named as `parse_key` returns them, under the same terms as `paste`.

        There may be thousands. One that the backend lacks is `bad_key`, before any is pressed.
        """

    def captures(self, addresses: Sequence[str]) -> Mapping[str, Capture]:
        """Several panes at once, for `list`. Give it only if that is cheaper than one by one.

        Each pane that is left out is then captured alone, and all are if this raises.
        """
        return {}

    def fingerprints(self) -> Mapping[str, str] | None:
        """For every pane's address, a value that differs once a capture of the pane may differ.

        It saves `watch` from capturing panes in which nothing happened, so give it only if one
        cheap call can. A needless change costs a capture. A missed one delays an event.
        """
        return None

    def find(self, name: str) -> str:
        """The address of the one pane that has exactly this address or alias."""
        panes = self.panes()
        found = {pane.address for pane in panes if pane.address == name} or {
            pane.address for pane in panes if name in pane.aliases
        }
        if not found:
            raise BackendError(
                Reason.NO_PANE, f"There is no pane {name!r}. `fm-deliver list` shows the agents."
            )
        if len(found) > 1:
            raise BackendError(
                Reason.AMBIGUOUS_TARGET,
                f"{name!r} matches several panes. Use one of: {', '.join(sorted(found))}.",
            )
        return found.pop()

    def is_automatic(self, address: str, alias: str) -> bool:
        """Whether the pane may have this alias although no person chose it, as with a title.

        Such an alias doesn't settle which of several agents of one kind is meant.
        """
        seen = self.capture(address)
        return seen.title == alias and seen.window != alias

    def open(
        self,
        argv: Sequence[str],
        *,
        cwd: str,
        name: str | None = None,
        env: Mapping[str, str] | None = None,
        size: tuple[int, int] = (120, 40),
    ) -> str:
        """Start `argv` in a new pane, without taking the focus, and return its address.

        `env` is added to the environment. `size` is columns and rows, unless a person's terminal
        sets the size.
        """
        raise BackendError(Reason.UNSUPPORTED, "This backend can't open panes.")

    def hold(self, address: str) -> None:
        """Keep the pane, as a dead one, when its program ends. This lasts until `restart`."""
        raise BackendError(Reason.UNSUPPORTED, "This backend can't keep a pane open.")

    def restart(self, address: str, argv: Sequence[str], seen: Capture) -> None:
        """End the pane's program, if any, and start `argv` in its place, typing nothing.

        The address stays, and the identity may change. `seen` is as for `paste`.
        """
        raise BackendError(Reason.UNSUPPORTED, "This backend can't restart a pane.")

    def close(self, address: str) -> None:
        """Close a pane and end what runs in it."""
        raise BackendError(Reason.UNSUPPORTED, "This backend can't close panes.")

    def focus(self, address: str) -> None:
        """Show the pane to the person at the multiplexer, so that their keys go to it."""
        raise BackendError(Reason.UNSUPPORTED, "This backend can't focus a pane.")

    def focused(self) -> str | None:
        """The address of the pane that has a person's focus, if that is known."""
        return None

    def version(self) -> str | None:
        """The multiplexer's version, if it tells."""
        return None
