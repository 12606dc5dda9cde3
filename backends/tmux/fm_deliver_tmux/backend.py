"""The tmux backend. A look is one call, and so is a write together with its guard."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

import fm_deliver_tmux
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
    run_program,
)
from fm_deliver_tmux import client, formats

_PANE_ID = re.compile(r"%(0|[1-9][0-9]{0,8})")
_LISTED = (
    *("pane_id", "pane_pid", "pane_dead"),
    *("session_name", "window_index", "window_name", "pane_index"),
)
_CAPTURED = (
    *("pane_pid", "pane_dead", "pane_in_mode", "pane_input_off", "pane_width", "pane_height"),
    *("cursor_x", "cursor_y", "cursor_flag", "pane_title", "pane_current_path"),
)
_CHANGING = (
    *("pane_id", "window_activity", "pane_dead", "pane_in_mode", "pane_input_off"),
    *("pane_width", "pane_height"),
)
_CAPTURES_IN_A_CALL = 10
"""A client's arguments must fit in 16 KiB."""
# tmux hands a lone word to the user's shell, expands formats in -c, and overrides PATH in -e.
_START = ("/bin/sh", "-c", 'cd "$1" && shift && exec "$@"', "sh")


class Tmux(Backend):
    def __init__(self, server: str | None = None) -> None:
        super().__init__(server)
        self.server = client.socket_path(self.server)

    def default_server(self) -> str:
        return client.enclosing_socket() or client.socket_path("default")

    def own_pane(self) -> str | None:
        return os.environ.get("TMUX_PANE") if client.enclosing_socket() == self.server else None

    def version(self) -> str | None:
        return run_program(["tmux", "-V"], timeout=self.timeout).stdout.strip()[5:] or None

    def panes(self) -> Sequence[PaneInfo]:
        # A window that is linked into several sessions is listed once for each.
        places: dict[str, list[Mapping[str, str]]] = {}
        for pane in self._list(formats.Query(*_LISTED)):
            places.setdefault(pane["pane_id"], []).append(pane)
        return [
            PaneInfo(
                address=address,
                aliases=tuple(dict.fromkeys(name for pane in found for name in _aliases(pane))),
                foreground=_foreground(found[0]),
            )
            for address, found in places.items()
        ]

    def fingerprints(self) -> Mapping[str, str]:
        now = time.time()
        # The time of a window's last output is in whole seconds, so more may come in this one.
        return {
            pane["pane_id"]: " ".join(pane.values())
            + (f" {now}" if int(pane["window_activity"]) >= int(now) else "")
            for pane in self._list(formats.Query(*_CHANGING, occupant=formats.OCCUPANT))
        }

    def find(self, name: str) -> str:
        return name if _PANE_ID.fullmatch(name) else super().find(name)

    def is_automatic(self, address: str, alias: str) -> bool:
        places = self._list(formats.Query("pane_id", "session_name"))
        if {"pane_id": address, "session_name": alias} in places:
            return False
        # Naming a window sets its own option. With the global one off, it has its first command's.
        own = self._call(["show-options", "-wqv", "-t", _checked(address), "automatic-rename"])
        return own.strip() != "off"

    def capture(self, address: str) -> Capture:
        return self._capture([address])[address]

    def captures(self, addresses: Sequence[str]) -> Mapping[str, Capture]:
        # Each client costs the server a walk through all its windows.
        found: dict[str, Capture] = {}
        for start in range(0, len(addresses), _CAPTURES_IN_A_CALL):
            found |= self._capture(addresses[start : start + _CAPTURES_IN_A_CALL])
        return found

    def _capture(self, addresses: Sequence[str]) -> dict[str, Capture]:
        queries, commands = [], []
        for address in addresses:
            token = formats.OCCUPANT + formats.key_times(_checked(address))
            query = formats.Query(
                *_CAPTURED, identity=formats.IDENTITY, token=token, window=formats.WINDOW
            )
            queries.append(query)
            # capture-pane comes first because display-message accepts a pane that isn't there.
            commands.append(["capture-pane", "-p", "-e", "-N", "-t", address])
            commands.append(["display-message", "-p", "-t", address, query.format])
        found, rest = {}, self._call(*commands)
        for address, query in zip(addresses, queries, strict=True):
            output, rest = query.cut(rest)
            screen, (pane,) = query.parse(output)
            found[address] = _as_capture(screen, pane)
        return found

    def paste(self, address: str, text: str, seen: Capture) -> None:
        self._write(address, text.encode(), seen, "-p")

    def paste_bracketed(self, address: str, text: str, seen: Capture) -> None:
        data = bracketed(text).encode()
        self._write(address, data, seen, client.verbatim_flag(self.server, data, self.timeout))

    def press(self, address: str, keys: Sequence[str], seen: Capture) -> None:
        # Keys go as an unbracketed paste: send-keys would copy them to synchronized panes, and
        # its arguments must fit in 16 KiB.
        data = b"".join(map(key_bytes, keys))
        self._write(address, data, seen, client.verbatim_flag(self.server, data, self.timeout))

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
        if own := self.own_pane():
            session = self._call(["list-panes", "-t", _checked(own), "-F", "#{session_id}"])
            command = ["new-window", "-t", f"{session.split()[0]}:"]
        else:
            command = ["new-session", "-x", str(size[0]), "-y", str(size[1])]
        if name:
            command += ["-n", name.replace("#", "##")]
        settings = [f"{key}={value}" for key, value in (env or {}).items()]
        start = ["env", *settings, *_START, os.path.abspath(cwd), *argv]
        return fm_deliver_tmux.windows.open_window(self.server, command, start, self.timeout)

    def hold(self, address: str) -> None:
        self._call(["set-option", "-p", "-t", _checked(address), "remain-on-exit", "on"])

    def restart(self, address: str, argv: Sequence[str], seen: Capture) -> None:
        now = self.capture(address)
        occupants = {each.token.partition("+")[0] for each in (seen, now)}
        if len(occupants) > 1 or leader_changed(seen.foreground, now.foreground):
            raise _refusal(address)
        self._call(
            ["respawn-pane", "-k", "-t", address, "env", *argv],
            ["set-option", "-p", "-u", "-t", address, "remain-on-exit"],
        )

    def close(self, address: str) -> None:
        fm_deliver_tmux.windows.close(self.server, _checked(address), self.timeout)

    def focus(self, address: str) -> None:
        fm_deliver_tmux.windows.focus(self.server, _checked(address), self.timeout)

    def focused(self) -> str | None:
        clients = self._call(["list-clients", "-F", "#{client_activity} #{pane_id}"]).splitlines()
        return max(clients).partition(" ")[2] if clients else None

    def _list(self, query: formats.Query) -> list[Mapping[str, str]]:
        try:
            output = self._call(["list-panes", "-a", "-F", query.format])
        except BackendError as error:
            if error.reason != Reason.NO_PANE:
                raise
            return []
        return query.parse(output)[1]

    def _write(self, address: str, data: bytes, seen: Capture, flags: str) -> None:
        _checked(address)
        if not data:
            return
        leader = seen.foreground[0].pid if seen.foreground else None
        # tmux knows the foreground program only by name, and two programs may share one.
        if leader and leader_changed(seen.foreground, foreground_of(_pane_pid(seen), whole=False)):
            raise _refusal(address)
        buffer = f"fm-deliver-{os.urandom(8).hex()}"
        accept = f"paste-buffer -d -r {flags} -b {buffer} -t {address} ; display-message -p sent"
        refuse = f"delete-buffer -b {buffer} ; has-session -t {address} ; display-message -p kept"
        guard = formats.guard(address, seen.token)
        try:
            # Unguarded, a paste into a dead pane crashes a 3.3a server.
            answer = client.call(
                self.server,
                ["load-buffer", "-b", buffer, "-"],
                ["if-shell", "-F", "-t", address, guard, accept, refuse],
                timeout=self.timeout,
                stdin=data,
                writes=True,
            ).split()
        except BackendError as error:
            # The server gets the text from a live client only, so a timeout leaves no buffer.
            if error.reason in (Reason.NO_PANE, Reason.BACKEND_ERROR):
                with suppress(BackendError):
                    self._call(["delete-buffer", "-b", buffer])
            raise
        if "kept" in answer:
            raise _refusal(address)
        if "sent" not in answer:
            raise BackendError(
                Reason.BACKEND_ERROR,
                f"tmux did not confirm the write. Look at pane {address}.",
                maybe_written=True,
            )

    def _call(self, *commands: client.Command) -> str:
        return client.call(self.server, *commands, timeout=self.timeout)


def _as_capture(screen: str, pane: Mapping[str, str]) -> Capture:
    key_seconds = [int(second) for second in pane["token"].split("+")[1:]]
    return Capture(
        screen=screen,
        styled=True,
        cols=int(pane["pane_width"]),
        rows=int(pane["pane_height"]),
        cursor=(int(pane["cursor_x"]), int(pane["cursor_y"])),
        cursor_visible=pane["cursor_flag"] == "1",
        foreground=_foreground(pane),
        identity=pane["identity"],
        title=pane["pane_title"],
        window=pane["window"] or None,
        cwd=pane["pane_current_path"] or None,
        scrolled=pane["pane_in_mode"] != "0",
        input_off=pane["pane_input_off"] == "1",
        dead=pane["pane_dead"] == "1",
        typed_at=max(key_seconds) + 1 if key_seconds else None,
        token=pane["token"],
    )


def _checked(address: str) -> str:
    """tmux would match anything but a pane id loosely, and take a blank for the current pane."""
    if not _PANE_ID.fullmatch(address):
        raise client.no_pane(address)
    return address


def _aliases(pane: Mapping[str, str]) -> list[str]:
    session, name = pane["session_name"], pane["window_name"]
    windows = [f"{session}:{pane['window_index']}", f"{session}:{name}", name]
    return [session, *windows, *(f"{window}.{pane['pane_index']}" for window in windows)]


def _foreground(pane: Mapping[str, str]) -> tuple[Process, ...] | None:
    # A dead pane still reports its pid, which may by now be another process's.
    return () if pane["pane_dead"] == "1" else foreground_of(int(pane["pane_pid"]))


def _pane_pid(seen: Capture) -> int:
    return int(seen.identity.rpartition(":")[2])


def _refusal(address: str) -> BackendError:
    return BackendError(
        Reason.WRITE_REFUSED,
        f"Pane {address} changed, or stopped taking input, just before the write. Try again.",
    )
