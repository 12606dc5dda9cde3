"""What the sockets and the process table say of zellij's sessions, with no call to zellij."""

import os
import re
import stat
import sys
from contextlib import suppress
from typing import NamedTuple

from fm_deliver import plugin
from fm_deliver.plugin import BackendError, Process, Reason

CONTRACT = "contract_version_1"
"""The folder of the sockets whose protocol is known."""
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
    def folder(self) -> str:
        return os.path.dirname(os.path.dirname(self.socket))

    @property
    def release(self) -> str:
        return os.path.basename(os.path.dirname(self.socket))

    @property
    def usable(self) -> bool:
        return self.release == CONTRACT

    @property
    def old_version(self) -> str | None:
        """Before 0.44, the folder was named after the release."""
        return self.release if re.fullmatch(r"0\.\d+\.\d+", self.release) else None


class Occupants:
    """Remembers what it found, as a search reads the whole process table."""

    def __init__(self) -> None:
        self._panes: dict[Session, plugin.PaneProcesses | None] = {}

    def foreground(self, session: Session, pane: str) -> tuple[Process, ...] | None:
        if session not in self._panes:
            pid = server_of(session)
            self._panes[session] = plugin.PaneProcesses(pid, "ZELLIJ_PANE_ID") if pid else None
        panes = self._panes[session]
        return panes.foreground(pane) if panes else None


def shortest_spelling(folder: str) -> str:
    """A socket's path has 103 bytes on macOS, where resolving the usual folder adds /private."""
    real = os.path.realpath(folder)
    spellings = (os.path.abspath(folder), usual_folder(), real.removeprefix("/private"), real)
    same = (os.path.abspath(each) for each in spellings if os.path.realpath(each) == real)
    return min((*same, real), key=lambda each: len(os.fsencode(each)))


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
                    # Of two namesakes the later contract counts, and is refused: the command
                    # might read its panes while we wrote to the other's.
                    found[entry.name] = session
                elif session.old_version and server_of(session):
                    found.setdefault(entry.name, session)
    return found


def server_of(session: Session) -> int | None:
    """Its pid. None for a renamed session, whose server keeps the old name on its command line."""
    for pid, socket, started in plugin.daemons_with("--server"):
        fits = abs(session.bound_ns / 1e9 - started) < _LONGEST_START
        if fits and os.path.realpath(socket) == os.path.realpath(session.socket):
            return pid
    return None


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except PermissionError:
        raise BackendError(
            Reason.ACCESS_DENIED,
            f"You have no permission to use zellij's sockets in {folder}. Run as the user who "
            "owns them.",
        ) from None
    except OSError:
        return []
