"""Holds a plugin's backend to its contract: in time, of the right type, or a `BackendError`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

import msgspec

from fm_deliver.model.backend import Backend, PaneInfo
from fm_deliver.model.capture import Capture
from fm_deliver.model.errors import BackendError, Error
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.calls import FAULTS, Call, described

T = TypeVar("T")

_WRITES = ("paste", "press")
_HANDLE_TEXT = ("capture", *_WRITES)


def typed(value: T, kind: object) -> T:
    """A struct's constructor checks no types, so a plugin's are checked here, all the way down."""
    plain = msgspec.to_builtins(value, builtin_types=(bytes,))
    return cast(T, msgspec.convert(plain, cast(Any, kind)))


def remedy(plugin: str) -> str:
    return f"Upgrade or uninstall it, or add {plugin!r} to plugins.disabled in config.toml."


class Guarded(Backend):
    def __init__(self, backend: Backend, name: str, plugin: str) -> None:
        self._backend, self._name, self._plugin = backend, name, plugin
        self.server, self.timeout = typed(backend.server, str), typed(backend.timeout, float)
        self._abandoned_write: Call[Any] | None = None

    @property
    def timeout(self) -> float:
        return self._backend.timeout

    @timeout.setter
    def timeout(self, seconds: float) -> None:
        self._backend.timeout = seconds

    def default_server(self) -> str:
        return self._call("default_server", str, self._backend.default_server)

    def other_servers(self) -> Sequence[str]:
        return self._call("other_servers", list[str], lambda: list(self._backend.other_servers()))

    def own_pane(self) -> str | None:
        return self._call("own_pane", str | None, self._backend.own_pane)

    def panes(self) -> Sequence[PaneInfo]:
        return self._call("panes", list[PaneInfo], lambda: list(self._backend.panes()))

    def capture(self, address: str) -> Capture:
        return self._call("capture", Capture, lambda: self._backend.capture(address))

    def captures(self, addresses: Sequence[str]) -> Mapping[str, Capture]:
        return self._call("captures", dict[str, Capture], lambda: self._backend.captures(addresses))

    def paste(self, address: str, text: str, seen: Capture) -> None:
        self._call("paste", None, lambda: self._backend.paste(address, text, seen))

    def paste_bracketed(self, address: str, text: str, seen: Capture) -> None:
        self._call("paste", None, lambda: self._backend.paste_bracketed(address, text, seen))

    def press(self, address: str, keys: Sequence[str], seen: Capture) -> None:
        self._call("press", None, lambda: self._backend.press(address, keys, seen))

    def fingerprints(self) -> Mapping[str, str] | None:
        return self._call("fingerprints", dict[str, str] | None, self._backend.fingerprints)

    def find(self, name: str) -> str:
        return self._call("find", str, lambda: self._backend.find(name))

    def is_automatic(self, address: str, alias: str) -> bool:
        return self._call("is_automatic", bool, lambda: self._backend.is_automatic(address, alias))

    def open(
        self,
        argv: Sequence[str],
        *,
        cwd: str,
        name: str | None = None,
        env: Mapping[str, str] | None = None,
        size: tuple[int, int] = (120, 40),
    ) -> str:
        return self._call(
            "open", str, lambda: self._backend.open(argv, cwd=cwd, name=name, env=env, size=size)
        )

    def hold(self, address: str) -> None:
        self._call("hold", None, lambda: self._backend.hold(address))

    def restart(self, address: str, argv: Sequence[str], seen: Capture) -> None:
        self._call("restart", None, lambda: self._backend.restart(address, argv, seen))

    def close(self, address: str) -> None:
        self._call("close", None, lambda: self._backend.close(address))

    def focus(self, address: str) -> None:
        self._call("focus", None, lambda: self._backend.focus(address))

    def focused(self) -> str | None:
        return self._call("focused", str | None, self._backend.focused)

    def version(self) -> str | None:
        return self._call("version", str | None, self._backend.version)

    def _call(self, method: str, kind: object, function: Callable[[], T]) -> T:
        writes = method in _WRITES
        if writes and self._abandoned_write and self._abandoned_write.running:
            raise self._broken("is still in an earlier write, which could get mixed with this one")
        call = Call(function)
        try:
            # The backend's own time-out says more than ours, so it gets room to come first.
            result = call.result(2 * self.timeout + 1)
        except Error:
            raise
        except FAULTS as fault:
            what = described(fault, quoting=method not in _HANDLE_TEXT)
            raise self._broken(f"{what} in {method}()", maybe_written=writes) from None
        finally:
            if writes and call.running:
                self._abandoned_write = call
        try:
            return result if kind is None else typed(result, kind)
        except (msgspec.ValidationError, TypeError) as error:
            raise self._broken(f"gave a wrong result from {method}() ({error})") from None

    def _broken(self, what: str, *, maybe_written: bool = False) -> BackendError:
        return BackendError(
            Reason.BAD_PLUGIN,
            f"The backend {self._name} {what}. {remedy(self._plugin)}",
            maybe_written=maybe_written,
        )
