"""The zellij backend. A server is a folder of sockets, and an address is `SESSION:ID`."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from fm_deliver.plugin import (
    Backend,
    BackendError,
    Capture,
    PaneInfo,
    Reason,
    bracketed,
    check_launch,
    key_bytes,
    leader_changed,
)
from fm_deliver_zellij import wire
from fm_deliver_zellij.client import Client, Pane, check_release, no_pane, no_server
from fm_deliver_zellij.sessions import (
    Occupants,
    Session,
    sessions_in,
    shortest_spelling,
    usual_folder,
)

_ADDRESS = re.compile(r"(.+):(0|[1-9][0-9]{0,8})")
_NEW_SESSION = "fm-deliver"
# env would take a program with "=" in its path for one more setting.
_START = ("/bin/sh", "-c", 'cd "$1" && shift && exec "$@"')


class Zellij(Backend):
    def __init__(self, server: str | None = None) -> None:
        super().__init__(server)
        self._folder = shortest_spelling(os.path.expanduser(self.server))
        self.server = os.path.realpath(self._folder)
        self._client = Client(self._folder, lambda: self.timeout)
        self._occupants = Occupants()
        self._unscrolled: dict[str, Capture] = {}

    def default_server(self) -> str:
        return os.path.realpath(usual_folder())

    def own_pane(self) -> str | None:
        session, pane = self._own_session(), os.environ.get("ZELLIJ_PANE_ID")
        return f"{session}:{pane}" if session and pane else None

    def version(self) -> str | None:
        return self._client.version

    def panes(self) -> Sequence[PaneInfo]:
        sessions = sessions_in(self._folder).values()
        listed: dict[Session, list[Pane]] = {}
        for session in (each for each in sessions if each.usable):
            try:
                listed[session] = self._client.panes(session.name)
            except BackendError as error:
                if error.reason is not Reason.NO_SERVER:
                    raise
        if not listed:
            for session in sessions:
                check_release(session)
            raise no_server(self.server)
        return [self._info(session, pane) for session, panes in listed.items() for pane in panes]

    def find(self, name: str) -> str:
        found = _ADDRESS.fullmatch(name)
        return name if found and found[1] in sessions_in(self._folder) else super().find(name)

    def is_automatic(self, address: str, alias: str) -> bool:
        return False  # A title is no alias here.

    def capture(self, address: str) -> Capture:
        session, number = self._locate(address)
        rows = self._client.rows(session.name, number)
        pane = self._pane(session, number)
        return Capture(
            screen="".join(f"{row}\n" for row in rows),
            styled=True,
            cols=pane.pane_content_columns,
            rows=pane.pane_content_rows,
            cursor=pane.cursor,
            cursor_visible=pane.cursor is not None,
            foreground=() if pane.held else self._occupants.foreground(session, number),
            identity=f"{session.identity}:{number}",
            title=pane.title,
            cwd=pane.pane_cwd,
            dead=pane.held,
        )

    def paste(self, address: str, text: str, seen: Capture) -> None:
        if text:
            session, number = self._ready_for_paste(address, seen)
            wire.send(session, wire.paste_message(number, text), self.timeout)

    def paste_bracketed(self, address: str, text: str, seen: Capture) -> None:
        if text:
            session, number = self._ready_for_paste(address, seen)
            data = bracketed(text).encode()
            wire.send(session, wire.keys_message(number, data), self.timeout)

    def _ready_for_paste(self, address: str, seen: Capture) -> tuple[Session, int]:
        # A visible cursor stays put when the rows scroll, which shows in the reading.
        # Ask once for a capture: the echo of an earlier paste moves the last row too.
        if seen.cursor is None and self._unscrolled.get(address) is not seen:
            if self._was_scrolled(address):
                raise _refusal(address)
            self._unscrolled[address] = seen
        return self._unchanged(address, seen)

    def press(self, address: str, keys: Sequence[str], seen: Capture) -> None:
        data = b"".join(map(key_bytes, keys))
        session, number = self._unchanged(address, seen)
        wire.send(session, wire.keys_message(number, data), self.timeout)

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
        self._check_session(self._own_session() or _NEW_SESSION)
        session = self._own_session() or self._background_session()
        settings = [f"{key}={value}" for key, value in (env or {}).items()]
        options = [f"--name={name}"] if name else []
        options += ["--no-focus"] if self._client.release >= (0, 45) else []
        # zellij doesn't always print the new tab's id, so the command line marks the pane.
        mark = f"sh-{os.urandom(6).hex()}"
        start = ["env", *settings, *_START, mark, os.path.abspath(cwd), *argv]
        self._client.action(session, "new-tab", *options, "--close-on-exit", "--", *start)
        deadline = time.monotonic() + self.timeout
        while time.monotonic() < deadline:
            for pane in self._client.panes(session):
                if mark in (pane.terminal_command or ""):
                    return f"{session}:{pane.id}"
        raise BackendError(
            Reason.BACKEND_ERROR,
            f"The new tab of zellij session {session} has no pane. Check that {argv[0]} starts.",
        )

    def close(self, address: str) -> None:
        session, number = self._locate(address)
        self._pane(session, number)
        self._client.action(session.name, "close-pane", "--pane-id", f"terminal_{number}")

    def focus(self, address: str) -> None:
        session, number = self._locate(address)
        self._pane(session, number)
        if self._client.release < (0, 44, 1):
            raise BackendError(
                Reason.UNSUPPORTED, "To focus a pane, install zellij 0.44.1 or later."
            )
        deadline = time.monotonic() + self.timeout
        if viewers := self._client.viewers(session.name):
            wire.send(session, wire.focus_message(int(number), min(viewers)), self.timeout)
        while viewers and time.monotonic() < deadline:
            viewers = self._client.viewers(session.name)
            if f"terminal_{number}" in viewers.values():
                return
        raise BackendError(
            Reason.BACKEND_ERROR,
            f"No zellij client is attached to show pane {address}. Attach to zellij session "
            f"{session.name} first.",
        )

    def _unchanged(self, address: str, seen: Capture) -> tuple[Session, int]:
        session, number = self._locate(address)
        if (
            self._pane(session, number).held
            or seen.identity != f"{session.identity}:{number}"
            or leader_changed(seen.foreground, self._occupants.foreground(session, number))
        ):
            raise _refusal(address)
        return session, int(number)

    def _was_scrolled(self, address: str) -> bool:
        """A scrolled pane is frozen, and zellij doesn't say so. This brings it back to life."""
        session, number = self._locate(address)
        before = _foot(self._client.rows(session.name, number))
        self._client.action(session.name, "scroll-to-bottom", "--pane-id", f"terminal_{number}")
        return _foot(self._client.rows(session.name, number)) != before

    def _locate(self, address: str) -> tuple[Session, str]:
        if not (sessions := sessions_in(self._folder)):
            raise no_server(self.server)
        found = _ADDRESS.fullmatch(address)
        if not found or found[1] not in sessions:
            raise no_pane(address)
        session = sessions[found[1]]
        check_release(session)
        return session, found[2]

    def _check_session(self, name: str) -> None:
        if session := sessions_in(self._folder).get(name):
            check_release(session)

    def _pane(self, session: Session, number: str) -> Pane:
        for pane in self._client.panes(session.name):
            if str(pane.id) == number:
                return pane
        raise no_pane(f"{session.name}:{number}")

    def _info(self, session: Session, pane: Pane) -> PaneInfo:
        names = [f"terminal_{pane.id}", *filter(None, [pane.tab_name])]
        aliases = [session.name, *names[1:], *(f"{session.name}:{name}" for name in names)]
        if session.name == self._own_session():
            aliases += [str(pane.id), names[0]]
        return PaneInfo(
            address=f"{session.name}:{pane.id}",
            aliases=tuple(aliases),
            foreground=() if pane.held else self._occupants.foreground(session, str(pane.id)),
        )

    def _own_session(self) -> str | None:
        inside = "ZELLIJ" in os.environ and self.default_server() == self.server
        return os.environ.get("ZELLIJ_SESSION_NAME") if inside else None

    def _background_session(self) -> str:
        try:
            self._client.panes(_NEW_SESSION)
            return _NEW_SESSION
        except BackendError as error:
            if error.reason is not Reason.NO_SERVER:
                raise
        self._client.run("attach", "--create-background", _NEW_SESSION)
        deadline = time.monotonic() + self.timeout
        while time.monotonic() < deadline:
            self._check_session(_NEW_SESSION)
            with suppress(BackendError):
                if self._client.panes(_NEW_SESSION):
                    return _NEW_SESSION
        raise no_server(self.server)


def _foot(rows: list[str]) -> list[tuple[int, str]]:
    """The last row with something on it: scrolling moves it, and a spinner doesn't."""
    return [(y, row) for y, row in enumerate(rows) if row.strip()][-1:]


def _refusal(address: str) -> BackendError:
    return BackendError(
        Reason.WRITE_REFUSED,
        f"Pane {address} changed, or its program ended, just before the write. Try again.",
    )
