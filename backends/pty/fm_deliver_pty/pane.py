"""One program on its own terminal, with the thread that carries its output and input."""

import os
import selectors
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from fm_deliver.plugin import (
    BackendError,
    Capture,
    Process,
    Reason,
    Terminal,
    foreground_of,
    leader_changed,
)
from fm_deliver_pty.child import Child

_CHUNK = 16384
_MOST_WAITING_ANSWERS = 1000


class _Input:
    """A paste, some keys or an answer to a query. Nothing else goes in between its bytes."""

    def __init__(self, data: bytes, reader: tuple[Process, ...] | None = None) -> None:
        self.rest = memoryview(data)
        self.reader = reader
        self.begun = False


class Pane:
    def __init__(
        self,
        address: str,
        argv: Sequence[str],
        *,
        cwd: str,
        name: str | None,
        env: Mapping[str, str],
        size: tuple[int, int],
    ) -> None:
        self.owner = os.getpid()
        self.aliases = (name,) if name else ()
        self._address = address
        self._terminal = Terminal(*size, reply=self._answer)
        self._inputs: deque[_Input] = deque()
        self._changed = threading.Condition()
        self._hung_up = self._closed = False
        self._child = Child(argv, cwd, env, size)
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)
        self._thread = threading.Thread(target=self._serve, name=f"pty {address}", daemon=True)
        self._thread.start()

    @property
    def bracketed_paste(self) -> bool:
        with self._changed:
            return self._terminal.bracketed_paste

    def foreground(self) -> tuple[Process, ...] | None:
        return () if self._dead() else foreground_of(self._child.pid)

    def capture(self) -> Capture:
        with self._changed:
            capture = self._terminal.capture()
        foreground = self.foreground()
        return replace(
            capture, foreground=foreground, identity=self._address, dead=foreground == ()
        )

    def write(self, data: bytes, seen: Capture, timeout: float) -> None:
        """A write that has begun goes on after its time is up, so that no paste is left open."""
        entry = _Input(data, seen.foreground)
        with self._changed:
            if self._dead() or seen.identity != self._address:
                raise self._refusal(begun=False)
            if not data:
                return
            self._inputs.append(entry)
            self._rouse()
            settled = self._changed.wait_for(lambda: entry not in self._inputs, timeout)
            if not settled:
                if not entry.begun:
                    self._inputs.remove(entry)
                raise BackendError(
                    Reason.BACKEND_TIMEOUT,
                    f"The program in pane {self._address} did not read its input within "
                    f"{timeout:g} s. Check that it is not stuck.",
                    maybe_written=entry.begun,
                )
            if entry.rest:
                raise self._refusal(begun=entry.begun)

    def close(self) -> None:
        with self._changed:
            if self._closed:
                return
            self._closed = True
            self._rouse()
        self._thread.join()
        self._child.end()
        os.close(self._woken)
        os.close(self._wake)

    def _dead(self) -> bool:
        with self._changed:
            return self._closed or not self._child.alive() or self._hung_up

    def _refusal(self, *, begun: bool) -> BackendError:
        when = "during the write. Look at it" if begun else "just before the write. Try again"
        return BackendError(
            Reason.WRITE_REFUSED,
            f"The program in pane {self._address} ended, stopped or changed {when}.",
            maybe_written=begun,
        )

    def _answer(self, data: bytes) -> None:
        if len(self._inputs) < _MOST_WAITING_ANSWERS:
            self._inputs.append(_Input(data))

    def _rouse(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._wake, b".")

    def _serve(self) -> None:
        terminal = self._child.descriptor
        try:
            with selectors.DefaultSelector() as selector:
                selector.register(self._woken, selectors.EVENT_READ)
                selector.register(terminal, selectors.EVENT_READ)
                while not self._closed and not self._hung_up:
                    writing = selectors.EVENT_WRITE if self._inputs else 0
                    selector.modify(terminal, selectors.EVENT_READ | writing)
                    if any(key.fd == self._woken for key, _ in selector.select()):
                        os.read(self._woken, _CHUNK)
                    with self._changed:
                        self._take_output()
                        self._give_input()
        finally:
            with self._changed:
                self._hung_up = True
                self._inputs.clear()
                self._changed.notify_all()

    def _take_output(self) -> None:
        try:
            data = os.read(self._child.descriptor, _CHUNK)
        except BlockingIOError:
            return
        except OSError:  # Linux's end of file, on a terminal
            data = b""
        self._hung_up = not data
        self._terminal.feed(data)

    def _give_input(self) -> None:
        if self._hung_up or not self._inputs:
            return
        entry = self._inputs[0]
        # Checked for each chunk, so that the tail of a long paste is not given to a shell.
        if not (entry.reader and leader_changed(entry.reader, self.foreground())):
            with suppress(OSError):  # The terminal is full, or the next read finds it closed.
                entry.rest = entry.rest[os.write(self._child.descriptor, entry.rest[:_CHUNK]) :]
                entry.begun = True
            if entry.rest:
                return
        self._inputs.popleft()
        self._changed.notify_all()
