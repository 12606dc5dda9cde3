"""What the sockets and the process table say of zellij's sessions, with no call to zellij."""

import os
import re
import stat
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from fm_deliver.plugin import BackendError, Process, Reason, foreground_of

if TYPE_CHECKING:
    import psutil

_LONGEST_START = 60


class Session(NamedTuple):
    name: str
    socket: str
    inode: int
    bound_ns: int

    @property
    def identity(self) -> str:
        """A later session of the same name numbers its panes from 0 again."""
        return f"{self.inode}:{self.bound_ns}"

    @property
    def old_version(self) -> str | None:
        """Before 0.44, the folder was named after the release."""
        folder = os.path.basename(os.path.dirname(self.socket))
        return folder if re.fullmatch(r"0\.\d+\.\d+", folder) else None


class Occupants:
    """Remembers what it found, as a search reads the whole process table."""

    def __init__(self) -> None:
        self._servers: dict[Session, psutil.Process | None] = {}
        self._programs: dict[Session, dict[str, psutil.Process]] = {}

    def foreground(self, session: Session, pane: str) -> tuple[Process, ...] | None:
        if session not in self._servers:
            self._servers[session] = server_of(session)
        program = self._programs.get(session, {}).get(pane)
        if (server := self._servers[session]) and not (program and program.is_running()):
            self._programs[session] = programs = programs_of(server)
            program = programs.get(pane)
        return foreground_of(program.pid) if program else None


def usual_folder() -> str:
    if named := os.environ.get("ZELLIJ_SOCKET_DIR"):
        return named
    if sys.platform == "linux" and (runtime := os.environ.get("XDG_RUNTIME_DIR")):
        return f"{runtime}/zellij"
    return f"{os.environ.get('TMPDIR') or '/tmp'}/zellij-{os.getuid()}"


def sessions_in(folder: str) -> dict[str, Session]:
    """Current sessions, some perhaps dead, and those of old releases that still run."""
    found: dict[str, Session] = {}
    for release in _entries(folder):
        for entry in _entries(release.path):
            with suppress(FileNotFoundError):
                facts = entry.stat()
                session = Session(entry.name, entry.path, facts.st_ino, facts.st_mtime_ns)
                if not stat.S_ISSOCK(facts.st_mode) or entry.name == "web_server_bus":
                    continue
                if release.name.startswith("contract_version_"):
                    found[entry.name] = session
                elif session.old_version and server_of(session):
                    found.setdefault(entry.name, session)
    return found


def server_of(session: Session) -> "psutil.Process | None":
    """None for a renamed session, whose server keeps the old name on its command line."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            argv = process.cmdline()
            if "--server" not in argv[:-1] or process.uids().real != os.getuid():
                continue
            socket = argv[argv.index("--server") + 1]
            fits = abs(session.bound_ns / 1e9 - process.create_time()) < _LONGEST_START
            # A server's child has the same command line until it starts the pane's program.
            if fits and os.path.realpath(socket) == session.socket and not process.terminal():
                return process
    return None


def programs_of(server: "psutil.Process") -> dict[str, "psutil.Process"]:
    """The first process of each pane, by the pane id that zellij put in its environment."""
    import psutil

    found = {}
    with suppress(psutil.Error):
        for child in server.children():
            with suppress(psutil.Error, OSError):
                # Until it starts the pane's program, a child has the server's environment.
                if child.cmdline() == server.cmdline():
                    continue
                pane = child.environ().get("ZELLIJ_PANE_ID")
                if pane and os.getsid(child.pid) == child.pid:
                    found[pane] = child
    return found


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except PermissionError:
        raise BackendError(
            Reason.ACCESS_DENIED,
            f"zellij's sockets in {folder} are not open to you. Run as the user who owns them.",
        ) from None
    except OSError:
        return []
