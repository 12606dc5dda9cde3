"""kitty's remote control protocol: JSON inside an escape sequence, on a Unix socket."""

import json
import socket
import time
from typing import Any

from fm_deliver.plugin import BackendError, Reason

_START, _END = b"\x1bP@kitty-cmd", b"\x1b\\"
# kitty drops a request of 64 KiB without a word.
_LONGEST_REQUEST = 60_000


def call(path: str, command: str, payload: dict[str, Any], timeout: float) -> Any:
    """The reply's `data`."""
    request = json.dumps({"cmd": command, "version": [0, 26, 0], "payload": payload}).encode()
    if len(request) > _LONGEST_REQUEST:
        raise BackendError(
            Reason.UNSUPPORTED, "kitty takes about 44 KB at once. Put the text in a file."
        )
    writes = command == "send-text"
    try:
        answer = _exchange(path, _START + request + _END, timeout)
        if writes and not answer:  # kitty answers a write only if it fails.
            return None
        reply = json.loads(answer.removeprefix(_START).removesuffix(_END))
        if reply["ok"]:
            return reply.get("data")
        complaint = str(reply["error"])
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        raise BackendError(
            Reason.NO_SERVER, f"No kitty listens at {path!r}. Start it with --listen-on unix:PATH."
        ) from None
    except (TimeoutError, BlockingIOError):
        raise BackendError(
            Reason.BACKEND_TIMEOUT,
            f"kitty did not answer within {timeout:g} s. Check that it is not stopped.",
            maybe_written=writes,
        ) from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BackendError(
            Reason.BACKEND_ERROR,
            f"There was no proper reply from {path} ({type(error).__name__}). Is it your kitty?",
            maybe_written=writes,
        ) from None
    if complaint.startswith("No matching"):
        raise BackendError(Reason.NO_PANE, "That kitty window has closed.")
    if complaint.startswith("Remote control"):
        raise BackendError(
            Reason.ACCESS_DENIED, "kitty refused. Set `allow_remote_control socket-only` in it."
        )
    raise BackendError(
        Reason.BACKEND_ERROR, f"kitty's {command} failed. See its log.", maybe_written=writes
    )


def _exchange(path: str, request: bytes, timeout: float) -> bytes:
    deadline = time.monotonic() + timeout
    reply = b""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        # A leading @ names one of Linux's abstract sockets.
        connection.connect(f"\0{path[1:]}" if path.startswith("@") else path)
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)  # kitty then hangs up, once it has obeyed.
        while not reply.endswith(_END):
            connection.settimeout(max(deadline - time.monotonic(), 0.001))
            if not (chunk := connection.recv(1 << 16)):
                break
            reply += chunk
    return reply
