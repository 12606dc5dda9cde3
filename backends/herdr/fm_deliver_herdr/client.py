"""Talking to one herdr server: where its socket is, and what its errors mean."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar

import msgspec

from fm_deliver.plugin import BackendError, JsonSocket, Reason

T = TypeVar("T")

_LONGEST_LINE = 1 << 20
_ENVELOPE = 1024
_NOTHING_WRITTEN = ("invalid_request", "invalid_key")


class _Problem(msgspec.Struct):
    code: str


def socket_path(server: str) -> str:
    """One spelling for each server. A word without a slash is a session's name."""
    if os.sep not in server:
        session = "" if server == "default" else f"sessions/{server}/"
        server = f"{_config_folder()}/{session}herdr.sock"
    return os.path.realpath(os.path.expanduser(server))


def session_sockets() -> list[str]:
    """Of the default session and the named ones. A session that was stopped has none."""
    names = ["default"]
    with suppress(OSError):
        names += sorted(os.listdir(f"{_config_folder()}/sessions"))
    return list(filter(os.path.exists, map(socket_path, names)))


def _config_folder() -> str:
    return os.path.expanduser(f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/herdr")


def enclosing_socket() -> str:
    """herdr's own order: the socket's path, then the session's name."""
    if path := os.environ.get("HERDR_SOCKET_PATH"):
        return os.path.realpath(path)
    return socket_path(os.environ.get("HERDR_SESSION") or "default")


def fits(text: str) -> bool:
    """herdr drops the connection on a longer request."""
    return len(msgspec.json.encode(text)) <= _LONGEST_LINE - _ENVELOPE


def call(
    socket: str,
    method: str,
    params: Mapping[str, object],
    kind: type[T],
    field: str | None = None,
    *,
    timeout: float,
    writes: bool = False,
) -> T:
    """The result, or its `field`, as a `kind`. herdr takes one request on each connection."""
    request = {"id": "fm-deliver", "method": method, "params": params}
    # It sleeps for 100 ms if the request is not there when it first reads.
    with JsonSocket("herdr", socket, timeout=timeout, request=request, writes=writes) as connection:
        reply = connection.receive()
        try:
            if "error" not in reply:
                return msgspec.convert(reply["result"][field] if field else reply["result"], kind)
            code = msgspec.convert(reply["error"], _Problem).code
        except (KeyError, TypeError, msgspec.ValidationError):
            raise connection.fault(f"sent an unexpected reply to {method}") from None
    if code == "pane_not_found":
        raise no_pane(str(params.get("pane_id")))
    # herdr's own message can quote the request, and so the text.
    raise BackendError(
        Reason.BACKEND_ERROR,
        f"herdr at {socket} refused {method} ({code}). `fm-deliver doctor` checks its version.",
        maybe_written=writes and code not in _NOTHING_WRITTEN,
    )


def no_pane(address: str) -> BackendError:
    return BackendError(
        Reason.NO_PANE, f"There is no herdr pane {address!r}. `fm-deliver list` shows the agents."
    )
