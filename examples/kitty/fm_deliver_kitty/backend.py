"""The kitty backend. What kitty calls a window is a pane."""

import base64
import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from fm_deliver.plugin import (
    Backend,
    BackendError,
    Capture,
    PaneInfo,
    Reason,
    check_launch,
    foreground_of,
    key_bytes,
    leader_changed,
)
from fm_deliver_kitty import remote

_CURSOR = re.compile(r"\x1b\[\?25([hl])\x1b\[(\d+);(\d+)H")


class Kitty(Backend):
    def default_server(self) -> str:
        return os.environ.get("KITTY_LISTEN_ON", "").removeprefix("unix:")

    def own_pane(self) -> str | None:
        return os.environ.get("KITTY_WINDOW_ID") if self.server == self.default_server() else None

    def panes(self) -> Sequence[PaneInfo]:
        return [
            PaneInfo(address=address, aliases=(it["title"],), foreground=foreground_of(it["pid"]))
            for address, it in self._windows().items()
        ]

    def capture(self, address: str) -> Capture:
        window = self._window(address)
        # The extent `screen` is whatever a person has scrolled to. `all` ends with the live one.
        options = {"extent": "all", "ansi": True, "cursor": True, "wrap_markers": True}
        reply = self._call("get-text", match=f"id:{address}", **options)
        text, shown, row, column, _ = _CURSOR.split(reply)
        rows = text.replace("\n", "").split("\r")[:-1]
        return Capture(
            screen="\n".join(rows[-window["lines"] :]),
            styled=True,
            cols=window["columns"],
            rows=window["lines"],
            cursor=(int(column) - 1, int(row) - 1),
            cursor_visible=shown == "h",
            foreground=foreground_of(window["pid"]),
            identity=str(window["pid"]),
            title=window["title"],
            cwd=window["cwd"],
        )

    def paste(self, address: str, text: str, seen: Capture) -> None:
        self._write(address, f"\x1b[200~{text}\x1b[201~".encode(), seen)

    def press(self, address: str, keys: Sequence[str], seen: Capture) -> None:
        self._write(address, b"".join(map(key_bytes, keys)), seen)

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
        # kitty would expand variables in its own `cwd` and `env`, and words like @selection.
        command = shlex.join(["env", *map("=".join, (env or {}).items()), *argv])
        start = ["/bin/sh", "-c", f"cd {shlex.quote(os.path.abspath(cwd))} && exec {command}"]
        return str(self._call("launch", args=start, type="tab", window_title=name, keep_focus=True))

    def close(self, address: str) -> None:
        self._window(address)
        self._call("close-window", match=f"id:{address}")

    def _write(self, address: str, data: bytes, seen: Capture) -> None:
        pid = self._window(address)["pid"]
        if str(pid) != seen.identity or leader_changed(seen.foreground, foreground_of(pid)):
            raise BackendError(
                Reason.WRITE_REFUSED, f"Window {address} changed just before the write. Try again."
            )
        encoded = base64.b64encode(data).decode()
        self._call("send-text", match=f"id:{address}", data=f"base64:{encoded}")

    def _window(self, address: str) -> Any:
        """Only a listed id goes into `match`, where kitty would read anything else as a search."""
        if window := self._windows().get(address):
            return window
        raise BackendError(
            Reason.NO_PANE, f"There is no kitty window {address!r}. `fm-deliver list` shows them."
        )

    def _windows(self) -> dict[str, Any]:
        tabs = (tab for frame in json.loads(self._call("ls")) for tab in frame["tabs"])
        return {str(window["id"]): window for tab in tabs for window in tab["windows"]}

    def _call(self, command: str, **payload: object) -> Any:
        if not self.server:
            raise BackendError(Reason.NO_SERVER, "Name kitty's socket, as kitty@SOCKET:WINDOW.")
        return remote.call(self.server, command, payload, self.timeout)
