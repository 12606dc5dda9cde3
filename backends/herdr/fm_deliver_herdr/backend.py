"""The herdr backend, over its socket. Its command line can't paste without pressing Enter."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple, TypeVar

from msgspec.structs import replace

from fm_deliver.plugin import (
    Backend,
    BackendError,
    Capture,
    PaneInfo,
    Process,
    Reason,
    check_launch,
    foreground_of,
    leader_changed,
    start_of,
)
from fm_deliver_herdr import client, device
from fm_deliver_herdr.input import Request, bracketing, pasting, pressing
from fm_deliver_herdr.replies import Agent, Layout, Pane, Pong, Processes, Read, Tab, Workspace
from fm_deliver_herdr.terminals import KeptTerminals, Terminal

T = TypeVar("T")

_OLDEST_PROTOCOL = 14
_ROWS_IF_UNTOLD = 200
# herdr also resolves old forms such as `1-2`, by position.
_PANE_ID = re.compile(r"w[0-9A-Za-z]+:p[0-9A-Z]+")
_COMPARISONS = 3
"""Of herdr's foreground with the system's. They differ if it changes between the two."""
_ACTIVITIES: dict[str, Literal["idle", "busy", "blocked"]] = {
    "idle": "idle",
    "done": "idle",
    "working": "busy",
    "blocked": "blocked",
}


class _Found(NamedTuple):
    pane: Pane
    terminal: Terminal
    told: Processes | None = None
    """If herdr had to be asked for them."""


class Herdr(Backend):
    def __init__(self, server: str | None = None) -> None:
        super().__init__(server)
        self.server = client.socket_path(self.server)
        self._new_enough = False
        self._kept = KeptTerminals(self.server)
        self._terminals: dict[str, Terminal] = {}
        """By herdr's present id for each."""
        self._last_found: dict[str, _Found] = {}

    def default_server(self) -> str:
        return client.enclosing_socket()

    def other_servers(self) -> Sequence[str]:
        return [socket for socket in client.session_sockets() if socket != self.server]

    def own_pane(self) -> str | None:
        first_id = os.environ.get("HERDR_PANE_ID")
        if not first_id or self.default_server() != self.server:
            return None
        try:
            return self.find(first_id)
        except BackendError as error:
            return None if error.reason is Reason.AMBIGUOUS_TARGET else first_id

    def version(self) -> str | None:
        return self._ping().version

    def panes(self) -> Sequence[PaneInfo]:
        workspaces = self._call("workspace.list", {}, list[Workspace], "workspaces")
        labels = {each.workspace_id: each.label for each in workspaces}
        labels |= {
            each.tab_id: each.label for each in self._call("tab.list", {}, list[Tab], "tabs")
        }
        agents = self._call("agent.list", {}, list[Agent], "agents")
        labels |= {each.pane_id: each.name for each in agents if each.name}
        listed = []
        for found in self._everything():
            pane, address = found.pane, found.terminal.address
            names = (pane.label, *map(labels.get, (pane.pane_id, pane.tab_id, pane.workspace_id)))
            aliases = dict.fromkeys((pane.pane_id, pane.terminal_id, *names))
            others = tuple(name for name in aliases if name and name != address)
            listed.append(PaneInfo(address=address, aliases=others))
        return listed

    def find(self, name: str) -> str:
        found = self._follow(name) if _PANE_ID.fullmatch(name) else None
        if found is None:
            return super().find(name)
        newer = self._by_id(name) if found.pane.pane_id != name else None
        if newer and newer.pane.terminal_id != found.pane.terminal_id:
            raise BackendError(
                Reason.AMBIGUOUS_TARGET,
                f"{name!r} matches a pane that was moved, and a newer one. Use one of: "
                f"{found.pane.pane_id}, {newer.pane.terminal_id}.",
            )
        return found.terminal.address

    def is_automatic(self, address: str, alias: str) -> bool:
        # A title is no alias here, but a workspace without a label is called after its folder.
        seen = self.capture(address)
        return seen.window != alias and os.path.basename(seen.cwd or "") == alias

    def capture(self, address: str) -> Capture:
        pane, terminal, told = self._found(address)
        rows = pane.scroll.viewport_rows if pane.scroll else None
        if terminal.started:
            rows = rows or device.rows_of(terminal)
            if terminal.last_id != pane.terminal_id:
                self._after_handoff(pane, terminal, rows)
        # The system also knows what is stopped, unless the socket leads to another machine.
        local = foreground_of(terminal.pid) if terminal.pid and terminal.started else None
        foreground = local or _members(told or self._processes(pane))
        return Capture(
            screen=self._screen(pane, rows),
            styled=True,
            rows=rows,
            foreground=foreground,
            identity=terminal.identity,
            title=pane.terminal_title,
            window=pane.label,
            cwd=pane.foreground_cwd or pane.cwd,
            agent_activity=_ACTIVITIES.get(pane.agent_status),
        )

    def paste(self, address: str, text: str, seen: Capture) -> None:
        self._write(address, pasting(text), seen)

    def paste_bracketed(self, address: str, text: str, seen: Capture) -> None:
        self._write(address, bracketing(text), seen)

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
        start = {"cwd": os.path.abspath(cwd), "label": name}
        # Only a layout takes a command. It replaces a new workspace's first tab, which is a shell.
        shell = None
        if own := self.own_pane():
            place = {"workspace_id": self._found(own).pane.workspace_id}
        else:
            shell = self._call("workspace.create", {**start, "focus": False}, Pane, "root_pane")
            place = {"tab_id": shell.tab_id}
        root = {"type": "pane", "command": list(argv), "env": dict(env or {}), **start}
        layout = {**place, "root": root, "tab_label": name, "focus": False}
        try:
            opened = self._call("layout.apply", layout, Layout, "layout").focused_pane_id
        except BackendError:
            if shell:
                with suppress(BackendError):
                    self._call("pane.close", {"pane_id": shell.pane_id}, str, "type")
            raise
        found = self._by_id(opened)  # A program can end at once.
        return found.terminal.address if found else opened

    def close(self, address: str) -> None:
        self._call("pane.close", {"pane_id": self._found(address).pane.pane_id}, str, "type")

    def focus(self, address: str) -> None:
        self._call("pane.focus", {"pane_id": self._found(address).pane.pane_id}, str, "type")

    def _screen(self, pane: Pane, rows: int | None) -> str:
        # `visible` follows a person's scrolling, and a long plain read scrolls the agent.
        source = {"source": "recent", "format": "ansi", "lines": rows or _ROWS_IF_UNTOLD}
        read = self._call("pane.read", {"pane_id": pane.pane_id, **source}, Read, "read")
        return read.text.replace("\r\n", "\n")

    def _after_handoff(self, pane: Pane, terminal: Terminal, rows: int | None) -> None:
        """The new server starts with a blank screen for a full-screen program."""
        terminal = self._terminals[pane.terminal_id] = replace(terminal, last_id=pane.terminal_id)
        if self._kept.note_handoff(terminal):
            device.repaint(terminal, lambda: self._screen(pane, rows))

    def _found(self, address: str) -> _Found:
        if found := self._follow(address):
            return found
        raise client.no_pane(address)

    def _follow(self, address: str) -> _Found | None:
        """The pane with this address, wherever it is now. Failing that, the one with this id."""
        last = self._last_found.pop(address, None)
        found = self._by_id(last.pane.pane_id) if last and last.pane.pane_id != address else None
        if not (found and found.terminal.address == address):
            found = self._by_id(address)
        # herdr knows a moved pane by its old id too, but only until a handoff.
        if not (found and found.terminal.address == address) and self._kept.has(address):
            found = next((it for it in self._everything() if it.terminal.address == address), found)
        if found:
            self._last_found[address] = found
        return found

    def _by_id(self, pane_id: str) -> _Found | None:
        if not _PANE_ID.fullmatch(pane_id):
            return None
        with _unless_closed():
            return self._with_terminal(self._call("pane.get", {"pane_id": pane_id}, Pane, "pane"))
        return None

    def _everything(self) -> list[_Found]:
        found = []
        for pane in self._call("pane.list", {}, list[Pane], "panes"):
            with _unless_closed():
                found.append(self._with_terminal(pane))
        return found

    def _with_terminal(self, pane: Pane) -> _Found:
        known = self._terminals.get(pane.terminal_id)
        if known and known.runs_here():
            return _Found(pane, known)
        for _ in range(_COMPARISONS):
            pid = (told := self._processes(pane)).shell_pid
            if known and known.pid == pid:  # It has just ended, and the pane is about to close.
                return _Found(pane, known, told)
            if not (pid and (started := start_of(pid))):
                break
            terminal = self._kept.of_process(pid, started)
            members = {member.pid for member in told.foreground_processes}
            if not terminal and any(each.pid in members for each in foreground_of(pid) or ()):
                terminal = self._kept.add(pane, pid, started)
            if terminal:
                self._terminals[pane.terminal_id] = terminal
                return _Found(pane, terminal, told)
        # A bare pid would not do for an identity: a container gives the same ones at each start.
        return _Found(pane, Terminal(pane.pane_id, pane.terminal_id, pid), told)

    def _processes(self, pane: Pane) -> Processes:
        return self._call("pane.process_info", {"pane_id": pane.pane_id}, Processes, "process_info")

    def _write(self, address: str, requests: Sequence[Request], seen: Capture) -> None:
        """A person's key that comes between the look and the write goes unseen, so ask little."""
        pane, terminal, _ = self._last_found.get(address) or self._found(address)
        # A pane's id outlives a restart of the server, and is then a bare shell's.
        same, pid = terminal.identity == seen.identity, terminal.pid
        now = foreground_of(pid, whole=False) if pid and terminal.runs_here() else None
        if now is None:
            told = self._processes(pane)
            same, now = same and told.shell_pid == pid, _members(told)
        if not same or leader_changed(seen.foreground, now):
            raise _changed(address)
        for done, (method, params) in enumerate(requests):
            try:
                self._call(method, {"pane_id": pane.pane_id, **params}, str, "type", writes=True)
            except BackendError as error:
                if error.reason is Reason.NO_PANE and not done and terminal.runs_here():
                    raise _changed(address) from None
                error.maybe_written |= done > 0
                raise

    def _ping(self) -> Pong:
        return client.call(self.server, "ping", {}, Pong, timeout=self.timeout)

    def _call(
        self,
        method: str,
        params: Mapping[str, object],
        kind: type[T],
        field: str,
        *,
        writes: bool = False,
    ) -> T:
        if not self._new_enough and (pong := self._ping()).protocol < _OLDEST_PROTOCOL:
            raise BackendError(
                Reason.BACKEND_TOO_OLD,
                f"herdr {pong.version} has no stable pane ids. Update it to 0.7.0 or later.",
            )
        self._new_enough = True
        return client.call(
            self.server, method, params, kind, field, timeout=self.timeout, writes=writes
        )


def _members(told: Processes) -> tuple[Process, ...] | None:
    leader = told.foreground_process_group_id
    members = sorted(told.foreground_processes, key=lambda member: member.pid != leader)
    return tuple(Process(argv=each.argv or (each.name,), pid=each.pid) for each in members) or None


def _changed(address: str) -> BackendError:
    return BackendError(
        Reason.WRITE_REFUSED, f"Pane {address} changed just before the write. Try again."
    )


@contextmanager
def _unless_closed() -> Iterator[None]:
    try:
        yield
    except BackendError as error:
        if error.reason is not Reason.NO_PANE:
            raise
