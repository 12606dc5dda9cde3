"""The cmux app's backend, over its socket. Its command line turns a literal \\n into Enter."""

import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from fm_deliver.plugin import (
    Backend,
    BackendError,
    Capture,
    PaneInfo,
    PaneProcesses,
    Process,
    Reason,
    check_launch,
    leader_changed,
)
from fm_deliver_cmux.client import Connection, Refusal, connect, usual_socket
from fm_deliver_cmux.grid import PASTES_OFF, RenderGrid
from fm_deliver_cmux.input import Request, pressing
from fm_deliver_cmux.tree import Surface, terminal, terminals

_PLAIN_ROWS = 200
# Without these, it follows a person's scrolling and sends thousands of rows of scrollback.
_LIVE_SCREEN = {"anchor": "screen", "max_scrollback_rows": 0}


class _Reply(Struct):
    surface_id: str
    text: str = ""
    submitted: bool = False


class _Replay(Struct):
    render_grid: RenderGrid


class _Created(Struct):
    workspace_id: str


class _App(Struct):
    app_bundle_path: str | None = None


class Cmux(Backend):
    def __init__(self, server: str | None = None) -> None:
        super().__init__(server)
        self.server = os.path.realpath(os.path.expanduser(self.server))
        self._processes: dict[int, PaneProcesses] = {}

    def default_server(self) -> str:
        return usual_socket()

    def own_pane(self) -> str | None:
        own = os.environ.get("CMUX_SURFACE_ID")
        return own.upper() if own and usual_socket() == self.server else None

    def version(self) -> str | None:
        import plistlib

        with connect(self.server, self.timeout) as cmux:
            bundle = cmux.call("system.identify", {}, _App).app_bundle_path
        if bundle:
            info = f"{bundle}/Contents/Info.plist"
            with suppress(OSError, ValueError, KeyError), open(info, "rb") as file:
                return str(plistlib.load(file)["CFBundleShortVersionString"])
        return None

    def panes(self) -> Sequence[PaneInfo]:
        with connect(self.server, self.timeout) as cmux:
            surfaces = terminals(cmux)
        return [PaneInfo(address=each.id, aliases=_aliases(each)) for each in surfaces]

    def capture(self, address: str) -> Capture:
        with connect(self.server, self.timeout) as cmux:
            surface = terminal(cmux, address)
            foreground = self._foreground(cmux, surface)
            screen = _styled(cmux, surface) or _plain(cmux, surface)
        # A restored session keeps its surfaces' ids, but not their workspaces'.
        identity = f"{surface.workspace_id}:{surface.id}"
        return replace(screen, foreground=foreground, identity=identity, title=surface.title)

    def paste(self, address: str, text: str, seen: Capture) -> None:
        if seen.token == PASTES_OFF and any(key in text for key in "\r\n\t"):
            raise BackendError(
                Reason.WRITE_REFUSED,
                f"The program in surface {address} is not taking pastes, so it would read line "
                "ends and tabs as keys. Try again, or send one line.",
            )
        # Without `submit_key`, cmux presses Enter.
        request: Request = ("terminal.paste", {"text": text, "submit_key": "none"})
        self._write(address, [request] if text else [], seen)

    def press(self, address: str, keys: Sequence[str], seen: Capture) -> None:
        self._write(address, pressing(keys), seen)

    def open(
        self,
        argv: Sequence[str],
        *,
        cwd: str,
        name: str | None = None,
        env: Mapping[str, str] | None = None,
        size: tuple[int, int] = (120, 40),
    ) -> str:
        check_launch(argv, cwd, env)
        params = {
            "title": name,
            "working_directory": os.path.abspath(cwd),
            "initial_command": shlex.join(argv),
            "initial_env": dict(env or {}),
            "focus": False,
        }
        with connect(self.server, self.timeout) as cmux:
            workspace = cmux.call("workspace.create", params, _Created).workspace_id
            for surface in terminals(cmux):
                if surface.workspace_id == workspace:
                    return surface.id
        raise BackendError(
            Reason.BACKEND_ERROR, f"{argv[0]!r} ended as soon as it started. Try it in a shell."
        )

    def close(self, address: str) -> None:
        with connect(self.server, self.timeout) as cmux:
            surface = terminal(cmux, address)
            try:
                cmux.call("surface.close", surface.ids, object)
            except Refusal as refusal:
                if refusal.code != "invalid_state":  # It is the workspace's last surface.
                    raise
                cmux.call("workspace.close", {"workspace_id": surface.workspace_id}, object)
            # cmux reports success for a window's only workspace, and keeps it.
            if any(each.id == address for each in terminals(cmux)):
                raise BackendError(
                    Reason.BACKEND_ERROR,
                    f"cmux did not close surface {address}, because it is the last one in its "
                    "window. Close the window.",
                )

    def focus(self, address: str) -> None:
        with connect(self.server, self.timeout) as cmux:
            cmux.call("surface.focus", terminal(cmux, address).ids, object)

    def _foreground(self, cmux: Connection, surface: Surface) -> tuple[Process, ...] | None:
        """The tree's `tty` is no guide: it is restored from the app's last run."""
        app = cmux.app_pid()
        if app not in self._processes:
            self._processes[app] = PaneProcesses(app, "CMUX_SURFACE_ID")
        return self._processes[app].foreground(surface.id)

    def _write(self, address: str, requests: Sequence[Request], seen: Capture) -> None:
        with connect(self.server, self.timeout) as cmux:
            surface = terminal(cmux, address)
            replaced = seen.identity != f"{surface.workspace_id}:{surface.id}"
            if replaced or leader_changed(seen.foreground, self._foreground(cmux, surface)):
                raise BackendError(
                    Reason.WRITE_REFUSED,
                    f"Surface {address} changed just before the write. Try again.",
                )
            for done, (method, params) in enumerate(requests):
                try:
                    reply = cmux.call(method, surface.ids | params, _Reply, writes=True)
                except BackendError as error:
                    error.maybe_written |= done > 0
                    raise
                _check_surface(cmux, surface, reply.surface_id)
                if reply.submitted:
                    raise cmux.fault("pressed Enter after a paste that asked for none")


def _aliases(surface: Surface) -> tuple[str, ...]:
    names = (surface.id.lower(), surface.title, surface.workspace_title)
    return tuple(dict.fromkeys(filter(None, names)))


def _styled(cmux: Connection, surface: Surface) -> Capture | None:
    """None if this cmux has no grid that we can read: it is made for cmux's own phone app."""
    try:
        grid = cmux.call("terminal.replay", surface.ids | _LIVE_SCREEN, _Replay).render_grid
    except BackendError as error:
        if error.reason not in (Reason.BACKEND_ERROR, Reason.BACKEND_TOO_OLD):
            raise
        return None
    _check_surface(cmux, surface, grid.surface_id)
    return grid.capture()


def _plain(cmux: Connection, surface: Surface) -> Capture:
    # Without `lines`, it follows a person's scrolling.
    reply = cmux.call("surface.read_text", surface.ids | {"lines": _PLAIN_ROWS}, _Reply)
    _check_surface(cmux, surface, reply.surface_id)
    return Capture(screen=reply.text, rows_joined=True)


def _check_surface(cmux: Connection, surface: Surface, answered: str) -> None:
    if answered.upper() != surface.id:
        raise cmux.fault("answered for another surface")
