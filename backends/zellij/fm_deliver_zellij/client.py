"""Running the `zellij` command, whose exit code is 0 for a pane that isn't there."""

import os
import re
import time
from collections.abc import Callable
from functools import cached_property

import msgspec

from fm_deliver.plugin import BackendError, Reason, run_program
from fm_deliver_zellij.sessions import CONTRACT, Session, sessions_in

FIRST_USABLE = (0, 44)
_NO_SUCH_PANE = "terminal_4294967295"
_OWN_PANE = ("ZELLIJ", "ZELLIJ_PANE_ID", "ZELLIJ_SESSION_NAME")
_VIEWER = re.compile(r"^(\d+) +(\S+)", re.MULTILINE)
_NO_SESSION = re.compile(r"There is no active session|Session '.*' not found")


class Pane(msgspec.Struct):
    id: int
    is_plugin: bool
    exited: bool
    is_held: bool
    pane_x: int
    pane_y: int
    pane_content_x: int
    pane_content_y: int
    pane_content_columns: int
    pane_content_rows: int
    tab_name: str = ""
    title: str = ""
    terminal_command: str | None = None
    pane_cwd: str | None = None
    cursor_coordinates_in_pane: tuple[int, int] | None = None

    @property
    def held(self) -> bool:
        """No program runs: Enter would start it, Escape a shell, and C-c close the pane."""
        return self.exited or self.is_held

    @property
    def cursor(self) -> tuple[int, int] | None:
        """Within the frame. zellij doesn't say where a hidden one is."""
        if self.cursor_coordinates_in_pane is None:
            return None
        x, y = self.cursor_coordinates_in_pane
        return x - (self.pane_content_x - self.pane_x), y - (self.pane_content_y - self.pane_y)


class _Update(msgspec.Struct):
    viewport: list[str]


class Client:
    def __init__(self, folder: str, timeout: Callable[[], float]) -> None:
        self.folder, self._timeout = folder, timeout

    @cached_property
    def version(self) -> str:
        printed = run_program(["zellij", "--version"], timeout=self._timeout()).stdout
        if found := re.match(r"zellij (\d+\.\d+\.\d+)", printed):
            return found[1]
        raise _nonsense()

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, self.version.split(".")))

    def panes(self, session: str) -> list[Pane]:
        """Plugins are numbered apart from terminals, and left out."""
        listed = self._ask(session, "action", "list-panes", "--json", replies=True)[0]
        try:
            panes = msgspec.json.decode(listed, type=list[Pane])
        except msgspec.DecodeError:
            raise _nonsense() from None
        return [pane for pane in panes if not pane.is_plugin]

    def rows(self, session: str, pane: str) -> list[str]:
        """`dump-screen` joins wrapped rows, so they wouldn't line up with the cursor."""
        # A subscription starts with the screen. Also asking for a pane that isn't there ends it.
        wanted = ("--pane-id", f"terminal_{pane}", "--pane-id", _NO_SUCH_PANE)
        argv = ("subscribe", "--format", "json", "--ansi", *wanted)
        printed, complaint = self._ask(session, *argv, codes=(0, 2), replies=True)
        if f"Pane terminal_{pane} not found" in complaint:
            raise no_pane(f"{session}:{pane}")
        try:
            return msgspec.json.decode(printed.partition("\n")[0], type=_Update).viewport
        except msgspec.DecodeError:
            raise _nonsense() from None

    def action(self, session: str, *words: str) -> None:
        self._ask(session, "action", *words)

    def viewers(self, session: str) -> dict[int, str]:
        """The attached clients by number, each with the pane that has its focus."""
        listed = self._ask(session, "action", "list-clients", replies=True)[0]
        return {int(number): pane for number, pane in _VIEWER.findall(listed)}

    def _ask(
        self,
        session: str,
        *words: str,
        codes: tuple[int, ...] = (0,),
        replies: bool = False,
    ) -> tuple[str, str]:
        """Ask again where zellij cut the call off and that is known to be harmless.

        Its server reuses a client's number while still clearing up after the last holder, and so
        drops the new one. The command then prints nothing, though an action is carried out; or, if
        its first probe was dropped, it says that there is no session and does nothing.
        """
        deadline = time.monotonic() + self._timeout()
        while True:
            try:
                said = self.run(f"--session={session}", *words, codes=codes)
                if any(said) or not replies:
                    return said
            except BackendError as error:
                # The command removes the socket of a server that is really dead.
                if error.reason is not Reason.NO_SERVER or session not in sessions_in(self.folder):
                    raise
            if time.monotonic() >= deadline:
                raise BackendError(
                    Reason.BACKEND_TIMEOUT, f"zellij session {session} keeps hanging up. Try again."
                )

    def run(self, *words: str, codes: tuple[int, ...] = (0,)) -> tuple[str, str]:
        if self.release < FIRST_USABLE:
            raise too_old(self.version)
        # The caller's own pane id would be taken for a pane of the session that is named.
        env = {name: value for name, value in os.environ.items() if name not in _OWN_PANE}
        env["ZELLIJ_SOCKET_DIR"] = self.folder
        done = run_program(["zellij", *words], timeout=self._timeout(), env=env)
        if _NO_SESSION.match(done.stderr):
            raise no_server(self.folder)
        if done.code not in codes:
            cause = done.stderr.strip().partition("\n")[0]
            raise BackendError(
                Reason.BACKEND_ERROR,
                f"zellij failed: {cause or f'exit code {done.code}'}. "
                "`fm-deliver doctor` checks its version.",
            )
        return done.stdout, done.stderr


def check_release(session: Session) -> None:
    if session.old_version:
        raise too_old(session.old_version)
    if not session.usable:
        raise BackendError(
            Reason.UNSUPPORTED,
            f"The zellij session at {session.socket} runs a version whose protocol fm-deliver "
            "does not know, so nothing was typed. Upgrade fm-deliver, or use a zellij that has "
            f"{CONTRACT}, such as 0.45.",
        )


def no_pane(address: str) -> BackendError:
    return BackendError(
        Reason.NO_PANE,
        f"There is no zellij pane {address!r}. Write SESSION:ID; `fm-deliver list` shows the "
        "agents.",
    )


def no_server(folder: str) -> BackendError:
    return BackendError(
        Reason.NO_SERVER,
        f"No such zellij session is running in {folder}. Start one, or name another socket "
        "folder as zellij@FOLDER:SESSION:ID.",
    )


def too_old(version: str) -> BackendError:
    return BackendError(
        Reason.BACKEND_TOO_OLD,
        f"zellij {version} can only type into whichever pane has the focus, so nothing was typed. "
        "Install zellij 0.44 or later, and start the session again.",
    )


def _nonsense() -> BackendError:
    return BackendError(
        Reason.BACKEND_ERROR,
        "zellij's reply is in an unknown format. `fm-deliver doctor` checks its version.",
    )
