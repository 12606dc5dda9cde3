"""Talking JSON lines to a multiplexer's Unix socket within a time limit."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import msgspec

from fm_deliver.model.errors import BackendError
from fm_deliver.model.reasons import Reason

_LONGEST_REPLY = 64 * 1024 * 1024
_DIALS = 16
_PROMPT_SECONDS = 50e-6
"""Less than a server takes to accept a connection and start a thread for it."""
_SOL_LOCAL, _LOCAL_PEERPID = 0, 2


class JsonSocket:
    """One connection, which has `timeout` seconds in all. `program` names the server in errors."""

    def __init__(
        self,
        program: str,
        path: str,
        *,
        timeout: float,
        prefix: bytes = b"",
        request: object = None,
        writes: bool = False,
    ) -> None:
        """`prefix` goes before each request, on its line.

        A `request` is sent as by `send`, but before the server can have begun to read.
        """
        import socket

        self._program, self._path, self._timeout = program, path, timeout
        self._deadline = time.monotonic() + timeout
        self._unread = bytearray()
        self._maybe_written, self._prefix = False, prefix
        line = b"" if request is None else self._line(request)
        for spare in reversed(range(_DIALS)):
            self._socket = socket.socket(socket.AF_UNIX)
            try:
                if self._dial(line, writes=writes, may_give_up=spare > 0):
                    return
            except BackendError:
                self._socket.close()
                raise
            self._socket.close()
            time.sleep(_PROMPT_SECONDS)  # The server's backlog must not fill with these.

    def _dial(self, line: bytes, *, writes: bool, may_give_up: bool) -> bool:
        """False, with nothing sent, if the server may have had its turn on the processor first."""
        with self._limited():
            self._socket.setblocking(False)
            began = time.perf_counter()
            self._socket.connect(self._path)
            if line and may_give_up and time.perf_counter() - began > _PROMPT_SECONDS:
                return False
            self._maybe_written = writes
            rest = line[self._socket.send(line) :] if line else b""
        if rest:
            with self._limited():
                self._socket.sendall(rest)
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._socket.close()

    def server_pid(self) -> int:
        """The process at the other end."""
        import socket

        with self._limited():
            if sys.platform == "darwin":
                return self._socket.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
            return self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)

    def send(self, request: object, *, writes: bool = False) -> None:
        """Set `writes` if the request may type into a pane: later errors then say so."""
        self._maybe_written |= writes
        with self._limited():
            self._socket.sendall(self._line(request))

    def _line(self, request: object) -> bytes:
        return self._prefix + msgspec.json.encode(request) + b"\n"

    def receive_line(self) -> bytes:
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            with self._limited():
                chunk = self._socket.recv(1 << 16)
            if not chunk or searched > _LONGEST_REPLY:
                raise self.fault("broke off its reply")
            self._unread += chunk
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    def receive(self) -> dict[str, Any]:
        return self.decode(self.receive_line())

    def decode(self, line: bytes) -> dict[str, Any]:
        try:
            return msgspec.json.decode(line, type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise self.fault("sent a reply that is not a JSON object") from None

    def fault(self, what: str) -> BackendError:
        """The error for a reply that makes no sense. `what` must quote none of it."""
        return BackendError(
            Reason.BACKEND_ERROR,
            f"{self._program} at {self._path} {what}. `fm-deliver doctor` checks its version.",
            maybe_written=self._maybe_written,
        )

    @contextmanager
    def _limited(self) -> Iterator[None]:
        where = f"{self._program} at {self._path}"
        try:
            self._socket.settimeout(max(self._deadline - time.monotonic(), 0.001))
            yield
        # A stopped server's backlog fills, and then a connection is turned away at once.
        except (TimeoutError, BlockingIOError):
            raise BackendError(
                Reason.BACKEND_TIMEOUT,
                f"{where} did not answer within {self._timeout:g} s. Check that it is not stopped.",
                maybe_written=self._maybe_written,
            ) from None
        except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
            raise BackendError(
                Reason.NO_SERVER, f"There is no {where}. Start it, or name another socket."
            ) from None
        except PermissionError:
            raise BackendError(
                Reason.ACCESS_DENIED,
                f"You have no permission to use {where}. Run as the user who owns it.",
            ) from None
        except OSError as error:
            raise self.fault(f"failed ({error.strerror or error})") from None
