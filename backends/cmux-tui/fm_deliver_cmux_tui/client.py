"""One connection to cmux-tui, which speaks a public and a private protocol on the same socket."""

import os
from typing import Any, TypeVar

import msgspec

from fm_deliver.plugin import BackendError, JsonSocket, Reason

Reply = TypeVar("Reply")


def socket_path(server: str) -> str:
    """One spelling for each server. A word without a slash is a name, as after `--session`."""
    if os.sep not in server:
        base = os.environ.get("XDG_RUNTIME_DIR") or os.environ.get("TMPDIR") or "/tmp"
        server = f"{base}/cmux-tui-{os.getuid()}/{server}.sock"
    return os.path.realpath(os.path.expanduser(server))


def no_pane(address: str) -> BackendError:
    return BackendError(
        Reason.NO_PANE,
        f"There is no cmux-tui terminal {address!r}. `fm-deliver list` shows the agents.",
    )


class Connection(JsonSocket):
    """A surface's number is reused by the next server, so it is good for one connection only."""

    def __init__(self, path: str, timeout: float, address: str = "") -> None:
        super().__init__("cmux-tui", path, timeout=timeout)
        self._address = address

    def read(self, operation: str, shape: type[Reply], **params: object) -> Reply:
        return self._operate(operation, shape, params)

    def change(self, operation: str, shape: type[Reply], **params: object) -> Reply:
        return self._operate(operation, shape, params, idempotency_key=os.urandom(16).hex())

    def command(self, name: str, shape: type[Reply], **params: object) -> Reply:
        """The private protocol, which alone has styles and bracketed paste."""
        self.send({"cmd": name, **params}, writes=name == "send")
        return self._shaped(self._reply(name).get("data"), shape)

    def render(self, surface: int, shape: type[Reply]) -> Reply:
        """Attaching without a size leaves the terminal's size alone."""
        self.send({"cmd": "attach-surface", "surface": surface, "mode": "render"})
        state, answered = None, False
        while state is None or not answered:
            message = self.receive()
            if message.get("event") == "render-state":
                state = message
            elif "event" not in message:
                answered = bool(self._accepted("attach-surface", message))
        return self._shaped(state, shape)

    def _operate(
        self, operation: str, shape: type[Reply], params: dict[str, object], **extra: str
    ) -> Reply:
        envelope = {"protocol": "cmux.protocol/2", "type": "request", "id": operation, **extra}
        selectors = {"machine": "current", "session": "current"}
        self.send({**envelope, "operation": operation, "params": selectors | params})
        return self._shaped(self._reply(operation).get("result"), shape)

    def _reply(self, request: str) -> dict[str, Any]:
        while "event" in (message := self.receive()):
            pass
        return self._accepted(request, message)

    def _accepted(self, request: str, reply: dict[str, Any]) -> dict[str, Any]:
        if reply.get("ok") is True:
            return reply
        error = reply.get("error")
        code = str(error.get("code") if isinstance(error, dict) else error)
        if self._address and code.startswith(("selector.not_found", "unknown surface")):
            raise no_pane(self._address)
        raise self.fault(f"turned down {request}")

    def _shaped(self, value: object, shape: type[Reply]) -> Reply:
        try:
            return msgspec.convert(value, shape)
        except msgspec.ValidationError:
            raise self.fault("sent a reply in an unknown format") from None
