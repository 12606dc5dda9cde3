"""One run of ssh: hand over a request once the host greets, and read until it answers."""

import os
import selectors
import signal
import subprocess
import time
from contextlib import suppress

from fm_deliver.api.hosts import ssh, wire

_CHUNK = 65536


class Attempt:
    """Ends when the host has answered, ssh has ended, or no frame has come for `timeout` s."""

    def __init__(self, argv: list[str], request: bytes, timeout: float) -> None:
        self.answer: wire.Answer | None = None
        self.greeted = False
        self.incompatible = False
        self.silent = False
        self.stderr = b""
        self._unsent, self._unread, self._timeout = memoryview(request), bytearray(), timeout
        self._deadline = time.monotonic() + timeout
        with ssh.start(argv) as process, selectors.DefaultSelector() as selector:
            try:
                self._converse(process, selector)
            finally:
                if self.silent:
                    with suppress(OSError):
                        os.killpg(process.pid, signal.SIGKILL)  # Its proxy command too.
                process.kill()
        self.code = process.returncode

    @property
    def handed_over(self) -> bool:
        """ssh took the whole request, so it may have arrived."""
        return not self._unsent

    def _converse(self, process: subprocess.Popen[bytes], selector: selectors.BaseSelector) -> None:
        assert process.stdin and process.stdout and process.stderr
        os.set_blocking(process.stdin.fileno(), False)
        os.set_blocking(process.stderr.fileno(), False)
        selector.register(process.stdout, selectors.EVENT_READ)
        selector.register(process.stderr, selectors.EVENT_READ)
        while not (self.answer or self.incompatible or self.silent):
            for key, _ in selector.select(self._deadline - time.monotonic()):
                if key.fileobj is process.stdin:
                    if not self._write(key.fd):
                        selector.unregister(key.fileobj)
                elif key.fileobj is process.stderr:
                    if not self._read_stderr(key.fd):
                        selector.unregister(key.fileobj)
                elif data := os.read(key.fd, _CHUNK):
                    greeted = self.greeted
                    self._take(data)
                    if self.greeted and not greeted:
                        selector.register(process.stdin, selectors.EVENT_WRITE)
                else:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(self._timeout)
                    self._read_stderr(process.stderr.fileno())
                    return
            self.silent = time.monotonic() >= self._deadline

    def _write(self, descriptor: int) -> bool:
        """Whether there is more to write."""
        try:
            self._unsent = self._unsent[os.write(descriptor, self._unsent[:_CHUNK]) :]
        except BrokenPipeError:
            return False
        return bool(self._unsent)

    def _read_stderr(self, descriptor: int) -> bool:
        """Whether there may be more. A shared connection's proxy keeps this pipe open."""
        try:
            data = os.read(descriptor, _CHUNK)
        except BlockingIOError:
            return True
        self.stderr = (self.stderr + data)[-_CHUNK:]
        return bool(data)

    def _take(self, data: bytes) -> None:
        self._unread += data
        if self.greeted:
            self._deadline = time.monotonic() + self._timeout
        if b"\n" not in data:
            return
        *lines, self._unread = self._unread.split(b"\n")
        for line in lines:
            try:
                frame = wire.read_frame(bytes(line))
            except ValueError:
                self.incompatible = True
                return
            if isinstance(frame, wire.Greeting):
                self.greeted = frame.version == wire.VERSION
                self.incompatible = not self.greeted
                self._deadline = time.monotonic() + self._timeout
            elif isinstance(frame, wire.Answer):
                self.answer = frame
