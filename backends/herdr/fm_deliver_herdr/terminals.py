"""What stays the same about a pane.

A move to another workspace changes a pane's id, and a live handoff changes its terminal's id. The
pane's first process outlives both. So the ids under which we first saw that process are kept in a
file, and stay the pane's address and identity.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from zlib import crc32

import msgspec
from msgspec.structs import replace

from fm_deliver.plugin import foreground_of, start_of, state_folder
from fm_deliver_herdr.replies import Pane


class Terminal(msgspec.Struct, frozen=True):
    address: str
    identity: str
    pid: int | None
    started: str | None = None
    """None if the process is on another machine."""
    last_id: str | None = None
    """herdr's id for the terminal at our last look."""

    def runs_here(self) -> bool:
        return bool(self.pid and self.started and start_of(self.pid) == self.started)


class KeptTerminals:
    """Those of one server. If the file can't be written, a pane goes by its ids of the moment."""

    def __init__(self, socket: str) -> None:
        self._file = state_folder() / "herdr" / f"{crc32(os.fsencode(socket)):08x}.json"

    def of_process(self, pid: int | None, started: str | None) -> Terminal | None:
        return next((it for it in self._read() if (it.pid, it.started) == (pid, started)), None)

    def has(self, address: str) -> bool:
        return any(each.address == address and each.runs_here() for each in self._read())

    def add(self, pane: Pane, pid: int, started: str) -> Terminal:
        with suppress(OSError), self._locked():
            return self.of_process(pid, started) or self._save(self._new(pane, pid, started))
        return self._new(pane, pid, started)

    def note_handoff(self, terminal: Terminal) -> bool:
        """True for the first caller that sees it under a new `last_id`."""
        with suppress(OSError), self._locked():
            kept = self.of_process(terminal.pid, terminal.started)
            if kept and kept.last_id != terminal.last_id:
                self._save(replace(kept, last_id=terminal.last_id))
                return True
        return False

    def _new(self, pane: Pane, pid: int, started: str) -> Terminal:
        # After a handoff, herdr can give a new pane the id that a moved one had.
        holders = (it for it in self._read() if it.address == pane.pane_id and it.runs_here())
        taken = any(each.pid and foreground_of(each.pid) for each in holders)
        address = pane.terminal_id if taken else pane.pane_id
        return Terminal(address, pane.terminal_id, pid, started, last_id=pane.terminal_id)

    def _save(self, terminal: Terminal) -> Terminal:
        others = [it for it in self._read() if it.address != terminal.address and it.runs_here()]
        draft = self._file.with_suffix(".new")
        draft.write_bytes(msgspec.json.encode([*others, terminal]))
        draft.replace(self._file)
        return terminal

    def _read(self) -> list[Terminal]:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=list[Terminal])
        except (OSError, msgspec.DecodeError):
            return []

    @contextmanager
    def _locked(self) -> Iterator[None]:
        folder = self._file.parent
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        finally:
            os.close(lock)
