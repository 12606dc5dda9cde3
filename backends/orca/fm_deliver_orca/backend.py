"""The Orca backend, over its runtime's socket. On Linux, `orca` on PATH is a screen reader."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from fm_deliver.plugin import (
    Backend,
    BackendError,
    Capture,
    PaneInfo,
    Reason,
    bracketed,
    check_launch,
    key_bytes,
)
from fm_deliver_orca import client
from fm_deliver_orca.replies import Handle, Listing, Read, Sent, Status, Summary
from fm_deliver_orca.screen import whole_screen

T = TypeVar("T")

_MOST_TERMINALS = 10_000
_MOST_ROWS = 1000
# A request may have 1 MiB, and JSON takes up to six bytes for a character.
_PIECE = 150_000
# Orca writes a text in chunks of this many bytes, and a refusal may come after some of them.
_CHUNK = 16 * 1024
# To list or show terminals, Orca itself may wait 5 s for git and 3 s for its ptys.
_PATIENCE = 3
# A caller that doesn't say what it is passes for an old phone app, which no hold stops.
_CLIENT = {"id": "fm-deliver", "type": "desktop"}


class Orca(Backend):
    """`server` is the app's data folder."""

    def __init__(self, server: str | None = None) -> None:
        super().__init__(server)
        self.server = os.path.realpath(os.path.expanduser(self.server))
        self._handles: dict[str, str] = {}

    def default_server(self) -> str:
        return client.usual_folder()

    def own_pane(self) -> str | None:
        return os.environ.get("ORCA_PANE_KEY") if self.default_server() == self.server else None

    def version(self) -> str | None:
        return self._call("status.get", {}, Status).app_version

    def panes(self) -> Sequence[PaneInfo]:
        listing = self._listing(layouts=True)
        tabs = listing.tab_names()
        return [
            PaneInfo(
                address=each.address,
                aliases=tuple(
                    dict.fromkeys(filter(None, (each.handle, tabs.get(each.tab_id), each.title)))
                ),
            )
            for each in listing.terminals
        ]

    def capture(self, address: str) -> Capture:
        try:
            return self._capture(address)
        except client.Refusal as refusal:
            if refusal.reason != Reason.NO_PANE:
                raise
        # A handle can go stale while its terminal lives on.
        self._list()
        return self._capture(address)

    def paste(self, address: str, text: str, seen: Capture) -> None:
        # Orca writes text raw, and does not say whether the program asked for brackets.
        self._write(address, bracketed(text), seen)

    def press(self, address: str, keys: Sequence[str], seen: Capture) -> None:
        self._write(address, b"".join(map(key_bytes, keys)).decode(), seen)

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
        folder = Path(cwd).resolve()
        # Orca hands the command to a shell, at the top of the worktree.
        command = f"cd {shlex.quote(str(folder))} && exec {shlex.join(argv)}"
        start = {"command": command, "env": dict(env or {}), **({"title": name} if name else {})}
        for top in (folder, *folder.parents):
            params = {"worktree": f"path:{top}", "focus": False, **start}
            try:
                handle = self._call("terminal.create", params, Handle, "terminal").handle
            except client.Refusal as refusal:
                if refusal.code != "selector_not_found":
                    raise
            else:
                return self._show(handle).address
        raise BackendError(
            Reason.BAD_ARGUMENT,
            f"{folder} is in none of Orca's worktrees. Add its repository to Orca first.",
        )

    def close(self, address: str) -> None:
        self._list()
        self._call("terminal.close", {"terminal": self._handle(address)}, object)
        if any(each.address == address and each.connected for each in self._list()):
            raise BackendError(
                Reason.BACKEND_ERROR,
                f"Orca reported closing {address}, and still runs it. Close it in the app.",
            )

    def focus(self, address: str) -> None:
        self._list()
        self._call("terminal.focus", {"terminal": self._handle(address)}, object)

    def _capture(self, address: str) -> Capture:
        terminal = self._show(self._handle(address))
        if not terminal.is_at(address):
            raise client.no_pane(address)
        params = {"terminal": terminal.handle, "screen": True, "limit": _MOST_ROWS}
        read = self._call("terminal.read", params, Read, "terminal")
        return Capture(
            screen=whole_screen(read),
            blank_rows_dropped=True,
            identity=terminal.identity,
            title=terminal.title,
            dead=read.status == "exited",
            input_off=not terminal.writable,
            agent_activity="blocked" if terminal.agent_wait else None,
            token=terminal.handle,
        )

    def _write(self, address: str, text: str, seen: Capture) -> None:
        """Only to the handle that was read: a newer one may lead to another process."""
        try:
            now = self._show(seen.token, patient=False) if seen.token else None
        except client.Refusal as refusal:
            if refusal.reason != Reason.NO_PANE:
                raise
            now = None
        if not (now and now.is_at(address) and now.identity == seen.identity):
            if all(each.address != address for each in self._list()):
                raise client.no_pane(address)
            raise BackendError(
                Reason.WRITE_REFUSED, f"Terminal {address} changed before the write. Try again."
            )
        for start in range(0, len(text), _PIECE):
            # Never with `enter`: the two together start Orca's own delivery of a prompt.
            piece = text[start : start + _PIECE]
            params = {"terminal": now.handle, "text": piece, "client": _CLIENT}
            partial = len(piece.encode()) > _CHUNK
            try:
                sent = self._call("terminal.send", params, Sent, "send", writes=True)
            except BackendError as error:
                error.maybe_written |= start > 0 or (
                    partial and error.reason == Reason.WRITE_REFUSED
                )
                raise
            if not sent.accepted:
                raise BackendError(
                    Reason.WRITE_REFUSED,
                    f"Orca did not accept input for {address}. Another client, such as its phone "
                    "app, may be using the terminal. Try again.",
                    maybe_written=start > 0 or sent.bytes_written > 0,
                )

    def _list(self) -> list[Summary]:
        return self._listing(layouts=False).terminals

    def _listing(self, *, layouts: bool) -> Listing:
        params = {"limit": _MOST_TERMINALS, "includeVisualLayouts": layouts}
        listing = self._call("terminal.list", params, Listing, patient=True)
        self._handles = {each.address: each.handle for each in listing.terminals}
        return listing

    def _handle(self, address: str) -> str:
        if handle := self._handles.get(address):
            return handle
        for terminal in self._list():
            if terminal.address == address:
                return terminal.handle
        raise client.no_pane(address)

    def _show(self, handle: str, *, patient: bool = True) -> Summary:
        """A write is not `patient`: the look that allowed it grows old meanwhile."""
        params = {"terminal": handle}
        return self._call("terminal.show", params, Summary, "terminal", patient=patient)

    def _call(
        self,
        method: str,
        params: Mapping[str, object],
        kind: type[T],
        field: str | None = None,
        *,
        writes: bool = False,
        patient: bool = False,
    ) -> T:
        timeout = self.timeout * (_PATIENCE if patient else 1)
        return client.call(self.server, method, params, kind, field, timeout=timeout, writes=writes)
