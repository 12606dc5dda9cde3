"""Talking to the cmux app: where its socket is, logging in, and what its errors mean."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from fm_deliver.plugin import BackendError, JsonSocket, Reason

T = TypeVar("T")

_FOLDERS = ("~/.local/state/cmux", "~/Library/Application Support/cmux")
_NOT_TAKING_INPUT = ("process_exited", "surface_unavailable", "input_queue_full")
_NOTHING_WRITTEN = ("invalid_params", "unavailable")


class Refusal(BackendError):
    """An error that cmux reported, under its own `code`."""

    code = ""


class _Problem(msgspec.Struct):
    code: str


class Connection:
    def __init__(self, socket: JsonSocket, path: str) -> None:
        self._socket, self._path = socket, path
        self.fault, self.app_pid = socket.fault, socket.server_pid

    def call(
        self, method: str, params: Mapping[str, object], kind: type[T], *, writes: bool = False
    ) -> T:
        request = {"id": method, "method": method, "params": params}
        try:
            self._socket.send(request, writes=writes)
        except BackendError as error:
            # cmux hangs up on a stranger at once, and leaves its reason to be read.
            if error.reason != Reason.BACKEND_ERROR:
                raise
        line = self._socket.receive_line()
        # The words are in the user's language. A request that is let in gets JSON.
        if line.startswith(b"ERROR:"):
            raise BackendError(
                Reason.ACCESS_DENIED,
                f"cmux at {self._path} lets in only programs started inside it. Run there, or "
                "choose the Automation socket mode under Settings > Automation.",
            )
        reply = self._socket.decode(line)
        try:
            if reply["ok"]:
                return msgspec.convert(reply["result"], kind)
            code = msgspec.convert(reply["error"], _Problem).code
        except (KeyError, msgspec.ValidationError):
            raise self.fault(f"sent an unexpected reply to {method}") from None
        refusal = self._refusal(method, code, params.get("surface_id"), writes)
        refusal.code = code
        raise refusal

    def _refusal(self, method: str, code: str, surface: object, writes: bool) -> Refusal:
        """cmux's own message is left out, as it could quote the text."""
        if code == "not_found" and surface:
            return no_pane(str(surface))
        if code.startswith("auth_"):
            return Refusal(
                Reason.ACCESS_DENIED,
                f"cmux at {self._path} refused the login. Set CMUX_SOCKET_PASSWORD to the "
                "password under Settings > Automation.",
            )
        if code == "method_not_found":
            return Refusal(Reason.BACKEND_TOO_OLD, f"This cmux has no {method}. Update the app.")
        if writes and code in _NOT_TAKING_INPUT:
            return Refusal(
                Reason.WRITE_REFUSED, f"Surface {surface} is not taking input ({code}). Try again."
            )
        advice = "`fm-deliver doctor` checks its version"
        if (method, code) == ("surface.read_text", "internal_error"):
            advice = "The terminal may not have started: show it once in cmux"
        return Refusal(
            Reason.BACKEND_ERROR,
            f"cmux at {self._path} refused {method} ({code}). {advice}.",
            maybe_written=writes and code not in _NOTHING_WRITTEN,
        )


@contextmanager
def connect(path: str, timeout: float) -> Iterator[Connection]:
    with JsonSocket("cmux", path, timeout=timeout, prefix=_envelope(path)) as socket:
        connection = Connection(socket, path)
        if password := os.environ.get("CMUX_SOCKET_PASSWORD"):
            try:
                connection.call("auth.login", {"password": password}, object)
            except Refusal as refusal:
                if refusal.code != "auth_unconfigured":
                    raise
        yield connection


def usual_socket() -> str:
    if named := os.environ.get("CMUX_SOCKET_PATH"):
        return os.path.realpath(named)
    folders = [Path(os.path.expanduser(folder)) for folder in _FOLDERS]
    paths = (path for folder in folders for path in _sockets_in(folder))
    return os.path.realpath(next(filter(os.path.exists, paths), folders[0] / "cmux.sock"))


def _sockets_in(folder: Path) -> Iterator[str]:
    """The app takes the second name when it can't reclaim the first, and notes which it has."""
    with suppress(OSError, ValueError):
        yield (folder / "last-socket-path").read_text(encoding="utf-8-sig").strip()
    yield f"{folder}/cmux.sock"
    yield f"{folder}/cmux-{os.getuid()}.sock"


def _envelope(path: str) -> bytes:
    """What lets in a process that is no longer the app's descendant. It is for that app alone."""
    token = os.fsencode(os.environ.get("CMUX_SOCKET_CAPABILITY", "")).split()
    return b"_cmux_capability_v1 %b " % token[0] if token and path == usual_socket() else b""


def no_pane(address: str) -> Refusal:
    return Refusal(
        Reason.NO_PANE,
        f"There is no cmux terminal {address!r}. `fm-deliver list` shows the agents.",
    )
