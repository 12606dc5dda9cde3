"""Talking to the Orca app's runtime: finding its socket and token, and what its errors mean."""

import os
import sys
import threading
from collections.abc import Mapping
from typing import TypeVar

import msgspec

from fm_deliver.plugin import BackendError, JsonSocket, Reason

T = TypeVar("T")

_GONE = ("terminal_handle_stale", "terminal_not_found", "terminal_gone")
_NOTHING_WRITTEN = ("bad_request", "invalid_argument", "request_too_large")
# Orca hangs up on all but 32 connections, and has other clients.
_CONNECTIONS = threading.BoundedSemaphore(8)


class Refusal(BackendError):
    """An error that Orca reported, under its own `code`."""

    code = ""


class _Transport(msgspec.Struct):
    kind: str
    endpoint: str


class _Runtime(msgspec.Struct, rename="camel"):
    auth_token: str
    transports: tuple[_Transport, ...] = ()
    transport: _Transport | None = None


class _Problem(msgspec.Struct):
    code: str
    message: str = ""


def usual_folder() -> str:
    if folder := os.environ.get("ORCA_USER_DATA_PATH"):
        return os.path.realpath(folder)
    config = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    base = "~/Library/Application Support" if sys.platform == "darwin" else config
    return os.path.realpath(os.path.expanduser(f"{base}/orca"))


def call(
    folder: str,
    method: str,
    params: Mapping[str, object],
    kind: type[T],
    field: str | None = None,
    *,
    timeout: float,
    writes: bool = False,
) -> T:
    """The result, or its `field`, as a `kind`. Orca takes one request on each connection."""
    socket, token = _runtime(folder)
    with _CONNECTIONS, JsonSocket("Orca", socket, timeout=timeout) as connection:
        request = {"id": "fm-deliver", "authToken": token, "method": method, "params": params}
        connection.send(request, writes=writes)
        while (reply := connection.receive()).get("_keepalive"):
            pass
        try:
            if reply["ok"]:
                return msgspec.convert(reply["result"][field] if field else reply["result"], kind)
            problem = msgspec.convert(reply["error"], _Problem)
        except (KeyError, TypeError, msgspec.ValidationError):
            raise connection.fault(f"sent an unexpected reply to {method}") from None
    # Codes that Orca does not pass through arrive as the message of a `runtime_error`.
    code = problem.message if problem.message in _GONE else problem.code
    refusal = _refusal(folder, method, code, writes)
    refusal.code = code
    raise refusal


def no_pane(address: str) -> BackendError:
    return BackendError(
        Reason.NO_PANE,
        f"There is no Orca terminal {address!r}. `fm-deliver list` shows the agents.",
    )


def _runtime(folder: str) -> tuple[str, str]:
    """The socket and the token. Both change whenever the app restarts."""
    path = f"{folder}/orca-runtime.json"
    try:
        with open(path, encoding="utf-8-sig") as file:
            runtime = msgspec.json.decode(file.read(), type=_Runtime)
    except (FileNotFoundError, NotADirectoryError):
        raise BackendError(
            Reason.NO_SERVER,
            f"Orca is not running: there is no {path}. Start it, or name its data folder as "
            "orca@FOLDER:TERMINAL.",
        ) from None
    except PermissionError:
        raise BackendError(
            Reason.ACCESS_DENIED,
            f"You have no permission to read {path}. Run as the user who owns it.",
        ) from None
    except (OSError, ValueError, msgspec.DecodeError):
        raise BackendError(
            Reason.BACKEND_ERROR, f"{path} is not in Orca's format. Restart Orca."
        ) from None
    for transport in (*runtime.transports, runtime.transport):
        if transport and transport.kind == "unix":
            return transport.endpoint, runtime.auth_token
    raise BackendError(Reason.NO_SERVER, f"{path} names no Unix socket. Restart Orca.")


def _refusal(folder: str, method: str, code: str, writes: bool) -> Refusal:
    """Orca's own message is left out, as it could quote the text."""
    if code == "unauthorized":
        return Refusal(
            Reason.ACCESS_DENIED,
            f"Orca refused the token in {folder}/orca-runtime.json. Restart Orca to renew it.",
        )
    if code == "method_not_found":
        return Refusal(Reason.BACKEND_TOO_OLD, f"This Orca has no {method}. Update the app.")
    if code == "runtime_unavailable":
        return Refusal(Reason.BACKEND_TIMEOUT, "Orca's window is still loading. Try again.")
    if code in _GONE or code == "terminal_not_writable":
        return Refusal(
            Reason.WRITE_REFUSED if writes else Reason.NO_PANE,
            f"Orca's terminal has closed, changed or stopped taking input ({code}). Try again.",
        )
    return Refusal(
        Reason.BACKEND_ERROR,
        f"Orca refused {method} ({code}). `fm-deliver doctor` checks its version.",
        maybe_written=writes and code not in _NOTHING_WRITTEN,
    )
