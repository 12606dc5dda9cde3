"""Writing through a session's socket, since the `zellij` command takes text only as an argument.

A message is protobuf, after its length in four bytes. zellij acts on it only once it has all of
it, so a sender that is killed has written everything or nothing.
"""

import socket
import time

from fm_deliver.plugin import BackendError, Reason
from fm_deliver_zellij.client import no_server
from fm_deliver_zellij.sessions import Session

# Field numbers of contract version 1.
_ACTION, _GOODBYE = 9, 11
_WRITE, _PASTE, _FOCUS = 100, 109, 135


def paste_message(pane: int, text: str) -> bytes:
    """zellij adds the brackets, if the pane's program asked for them."""
    return _action(_PASTE, _field(1, text.encode()) + _field(2, _terminal(pane)))


def keys_message(pane: int, data: bytes) -> bytes:
    return _action(_WRITE, _field(1, _terminal(pane)) + _field(2, b"".join(map(_varint, data))))


def focus_message(pane: int, viewer: int) -> bytes:
    """zellij acts for the client that typed last. If none has, its command would move no focus."""
    return _action(_FOCUS, _field(1, _terminal(pane)), _number(3, viewer))


def send(session: Session, message: bytes, timeout: float) -> None:
    """Return once zellij has acted on the message, so that no later write can overtake it.

    Its replies don't tell when that is. Some go to every client, and one that it drops (see
    `Client._ask`) is told so at once, though its message is still read and carried out. But the
    connection ends only when zellij has got as far as the goodbye.
    """
    deadline = time.monotonic() + timeout
    sent = answered = False
    try:
        with socket.socket(socket.AF_UNIX) as link:

            def in_time() -> socket.socket:
                link.settimeout(max(deadline - time.monotonic(), 0.001))
                return link

            in_time().connect(session.socket)
            in_time().sendall(message)
            sent = True
            in_time().sendall(_framed(_field(_GOODBYE, b"")))
            while in_time().recv(1 << 16):
                answered = True
                if time.monotonic() > deadline:
                    raise TimeoutError
            if not answered:
                raise ConnectionResetError("it hung up")
    # A stopped server's backlog fills, and then a connection is turned away at once.
    except (TimeoutError, BlockingIOError):
        raise BackendError(
            Reason.BACKEND_TIMEOUT,
            f"zellij session {session.name} did not answer within {timeout:g} s. "
            "Check that it is not stopped.",
            maybe_written=sent,
        ) from None
    except (FileNotFoundError, ConnectionRefusedError):
        raise no_server(session.folder) from None
    except OSError as error:
        raise BackendError(
            Reason.ACCESS_DENIED if isinstance(error, PermissionError) else Reason.BACKEND_ERROR,
            f"A write to zellij session {session.name} failed: {error.strerror or error}. "
            "Check that it is yours, and still runs.",
            maybe_written=sent,
        ) from None


def _action(kind: int, fields: bytes, on_behalf: bytes = b"") -> bytes:
    from_a_command = _number(4, 1)
    return _framed(_field(_ACTION, _field(1, _field(kind, fields)) + on_behalf + from_a_command))


def _terminal(pane: int) -> bytes:
    return _number(1, pane)


def _framed(message: bytes) -> bytes:
    return len(message).to_bytes(4, "little") + message


def _field(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _number(number: int, value: int) -> bytes:
    return _varint(number << 3) + _varint(value)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
