"""The cmux-tui backend. An address is a terminal's id, which is never given out twice."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from fm_deliver.plugin import (
    Backend,
    BackendError,
    Capture,
    PaneInfo,
    Process,
    Reason,
    bracketed,
    check_launch,
    foreground_of,
    key_bytes,
    leader_changed,
)
from fm_deliver_cmux_tui.client import Connection, no_pane, socket_path
from fm_deliver_cmux_tui.replies import Creation, PlainScreen, Program, Render, Server, Tab, Tree

# env would take a program with "=" in its path for one more setting.
_START = ("/bin/sh", "-c", 'exec "$@"', "sh")


class CmuxTui(Backend):
    def __init__(self, server: str | None = None) -> None:
        super().__init__(server)
        self.server = socket_path(self.server)

    def default_server(self) -> str:
        return socket_path(os.environ.get("CMUX_TUI_SOCKET") or "main")

    def own_pane(self) -> str | None:
        inside = "CMUX_TUI_SOCKET" in os.environ and self.default_server() == self.server
        return os.environ.get("CMUX_TUI_TERMINAL_ID") if inside else None

    def version(self) -> str | None:
        with self._connect() as link:
            told = link.command("identify", Server)
        # Its number is not its package's, so only the commit tells releases apart.
        return f"{told.version}+{told.build_commit[:7]}" if told.build_commit else told.version

    def panes(self) -> Sequence[PaneInfo]:
        found: dict[str, PaneInfo] = {}
        with self._connect() as link:
            for address, workspace, tab in link.command("list-workspaces", Tree).terminals():
                known = found[address].aliases if address in found else ()
                names = dict.fromkeys(name for name in (*known, workspace.name, tab.name) if name)
                found[address] = PaneInfo(address=address, aliases=tuple(names))
        return list(found.values())

    def is_automatic(self, address: str, alias: str) -> bool:
        return False  # A title is no alias here.

    def capture(self, address: str) -> Capture:
        with self._connect(address) as link:
            tab = _tab(link, address)
            seen = None
            if not tab.dead:
                try:
                    seen = _styled(link, address, tab)
                except BackendError as error:
                    # A terminal that is kept after its program ends loses its surface.
                    if error.reason is not Reason.NO_PANE:
                        raise
            program = link.read("terminal.process.get", Program, terminal=address)
            return replace(
                seen or _last_screen(link, address),
                foreground=_foreground(program) if seen else (),
                identity=address,
                title=tab.title,
                cwd=program.foreground_cwd or program.cwd,
            )

    def paste(self, address: str, text: str, seen: Capture) -> None:
        self._write(address, text, seen, paste=True)

    def paste_bracketed(self, address: str, text: str, seen: Capture) -> None:
        self._write(address, bracketed(text), seen, paste=False)

    def press(self, address: str, keys: Sequence[str], seen: Capture) -> None:
        self._write(address, b"".join(map(key_bytes, keys)).decode(), seen, paste=False)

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
        settings = [f"{key}={value}" for key, value in (env or {}).items()]
        named = {"name": name} if name else {}
        with self._connect() as link:
            before = link.command("list-workspaces", Tree).workspaces
            made = link.change("workspace.create", Creation, initial_content="empty", **named)
            started = link.change(
                "workspace.run",
                Creation,
                workspace=made.value.workspace_id,
                argv=["env", *settings, *_START, *argv],
                cwd=os.path.abspath(cwd),
                cols=size[0],
                rows=size[1],
            )
            # A new workspace takes the focus. Failing to hand it back must not lose the address.
            for workspace in (each for each in before if each.active):
                with suppress(BackendError):
                    link.change("workspace.focus", object, workspace=workspace.resource_id)
        return started.value.terminal_id

    def close(self, address: str) -> None:
        with self._connect(address) as link:
            _tab(link, address)
            link.change("terminal.close", object, terminal=address)

    def focus(self, address: str) -> None:
        with self._connect(address) as link:
            link.change("tab.focus", object, tab=_tab(link, address).tab_resource_id)

    def _write(self, address: str, text: str, seen: Capture, *, paste: bool) -> None:
        with self._connect(address) as link:
            tab = _tab(link, address)
            now = _foreground(link.read("terminal.process.get", Program, terminal=address))
            # cmux-tui reports success for a write to a terminal whose program has ended.
            if tab.dead or seen.identity != address or leader_changed(seen.foreground, now):
                raise BackendError(
                    Reason.WRITE_REFUSED,
                    f"Terminal {address} changed, or its program ended, just before the write. "
                    "Try again.",
                )
            if text:
                link.command("send", object, surface=tab.surface, text=text, paste=paste)

    def _connect(self, address: str = "") -> Connection:
        return Connection(self.server, self.timeout, address)


def _tab(link: Connection, address: str) -> Tab:
    """Only a whole id gets past here: cmux-tui would also take a name, or `current`."""
    for terminal, _, tab in link.command("list-workspaces", Tree).terminals():
        if terminal == address:
            return tab
    raise no_pane(address)


def _styled(link: Connection, address: str, tab: Tab) -> Capture:
    drawn = link.render(tab.surface, Render)
    cursor = drawn.cursor.x, drawn.cursor.y
    if not drawn.cursor.visible:
        # A render puts a hidden cursor at 0, 0.
        plain = link.read("terminal.screen.read", PlainScreen, terminal=address)
        cursor = plain.cursor_col, plain.cursor_row
    return Capture(
        screen=drawn.screen(),
        styled=True,
        cols=drawn.size.cols,
        rows=drawn.size.rows,
        cursor=cursor,
        cursor_visible=drawn.cursor.visible,
    )


def _last_screen(link: Connection, address: str) -> Capture:
    plain = link.read("terminal.screen.read", PlainScreen, terminal=address)
    return Capture(screen=plain.text, cols=plain.cols, rows=plain.rows, dead=True)


def _foreground(program: Program) -> tuple[Process, ...] | None:
    return foreground_of(program.pid) if program.pid else None
