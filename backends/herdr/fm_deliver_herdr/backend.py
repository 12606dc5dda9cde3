"""The herdr backend, over its socket. Its command line can't paste without pressing Enter."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal, TypeVar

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
)
from fm_deliver_herdr import client
from fm_deliver_herdr.input import Request, pasting, pressing
from fm_deliver_herdr.replies import Layout, Pane, Pong, Processes, Read, Tab, Workspace

T = TypeVar("T")

_OLDEST_PROTOCOL = 14
_ROWS_IF_UNTOLD = 200
_ACTIVITIES: dict[str, Literal["idle", "busy", "blocked"]] = {
    "idle": "idle",
    "done": "idle",
    "working": "busy",
    "blocked": "blocked",
}


class Herdr(Backend):
    def __init__(self, server: str | None = None) -> None:
        super().__init__(server)
        self.server = client.socket_path(self.server)
        self._new_enough = False

    def default_server(self) -> str:
        return client.enclosing_socket()

    def own_pane(self) -> str | None:
        return os.environ.get("HERDR_PANE_ID") if self.default_server() == self.server else None

    def version(self) -> str | None:
        return self._ping().version

    def panes(self) -> Sequence[PaneInfo]:
        workspaces = self._call("workspace.list", {}, list[Workspace], "workspaces")
        labels = {each.workspace_id: each.label for each in workspaces}
        labels |= {
            each.tab_id: each.label for each in self._call("tab.list", {}, list[Tab], "tabs")
        }
        found = []
        for pane in self._call("pane.list", {}, list[Pane], "panes"):
            names = (pane.label, labels.get(pane.tab_id), labels.get(pane.workspace_id))
            aliases = (pane.terminal_id, *dict.fromkeys(filter(None, names)))
            found.append(PaneInfo(address=pane.pane_id, aliases=aliases))
        return found

    def capture(self, address: str) -> Capture:
        pane = self._pane(address)
        rows = pane.scroll.viewport_rows if pane.scroll else None
        foreground = self._foreground(address)
        # `visible` follows a person's scrolling, and a long plain read scrolls the agent.
        source = {"source": "recent", "format": "ansi", "lines": rows or _ROWS_IF_UNTOLD}
        read = self._call("pane.read", {"pane_id": address, **source}, Read, "read")
        if read.pane_id != address:
            raise client.no_pane(address)
        return Capture(
            screen=read.text.replace("\r\n", "\n"),
            styled=True,
            rows=rows,
            foreground=foreground,
            identity=pane.terminal_id,
            title=pane.terminal_title,
            cwd=pane.foreground_cwd or pane.cwd,
            agent_activity=_ACTIVITIES.get(pane.agent_status),
        )

    def paste(self, address: str, text: str, seen: Capture) -> None:
        self._write(address, pasting(text), seen)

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
            place = {"workspace_id": self._pane(own).workspace_id}
        else:
            shell = self._call("workspace.create", {**start, "focus": False}, Pane, "root_pane")
            place = {"tab_id": shell.tab_id}
        root = {"type": "pane", "command": list(argv), "env": dict(env or {}), **start}
        layout = {**place, "root": root, "tab_label": name, "focus": False}
        try:
            return self._call("layout.apply", layout, Layout, "layout").focused_pane_id
        except BackendError:
            if shell:
                with suppress(BackendError):
                    self.close(shell.pane_id)
            raise

    def close(self, address: str) -> None:
        self._call("pane.close", {"pane_id": self._pane(address).pane_id}, str, "type")

    def focus(self, address: str) -> None:
        self._call("pane.focus", {"pane_id": self._pane(address).pane_id}, str, "type")

    def _pane(self, address: str) -> Pane:
        """herdr also resolves old forms such as `1-2`, by position."""
        pane = self._call("pane.get", {"pane_id": address}, Pane, "pane")
        if pane.pane_id != address:
            raise client.no_pane(address)
        return pane

    def _foreground(self, address: str) -> tuple[Process, ...] | None:
        told = self._call("pane.process_info", {"pane_id": address}, Processes, "process_info")
        leader = told.foreground_process_group_id
        # The system also knows what is stopped, unless the socket leads to another machine.
        local = foreground_of(told.shell_pid) if told.shell_pid else None
        if local and local[0].pid == leader:
            return local
        members = sorted(told.foreground_processes, key=lambda member: member.pid != leader)
        return tuple(Process(argv=m.argv or (m.name,), pid=m.pid) for m in members) or None

    def _write(self, address: str, requests: Sequence[Request], seen: Capture) -> None:
        # A pane's id outlives a restart of the server, and is then a bare shell's.
        replaced = self._pane(address).terminal_id != seen.identity
        if replaced or leader_changed(seen.foreground, self._foreground(address)):
            raise BackendError(
                Reason.WRITE_REFUSED, f"Pane {address} changed just before the write. Try again."
            )
        for done, (method, params) in enumerate(requests):
            try:
                self._call(method, {"pane_id": address, **params}, str, "type", writes=True)
            except BackendError as error:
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
