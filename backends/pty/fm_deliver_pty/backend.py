"""The pty backend. Every instance in a process sees the same panes."""

import atexit
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from fm_deliver.plugin import (
    Backend,
    BackendError,
    Capture,
    PaneInfo,
    Reason,
    bracketed,
    check_launch,
    key_bytes,
)

if TYPE_CHECKING:
    from fm_deliver_pty.pane import Pane

_LARGEST_SIDE = 10_000
_panes: dict[str, "Pane"] = {}


class Pty(Backend):
    def panes(self) -> Sequence[PaneInfo]:
        return [
            PaneInfo(address=address, aliases=pane.aliases, foreground=pane.foreground())
            for address, pane in _own_panes().items()
        ]

    def capture(self, address: str) -> Capture:
        return _pane(address).capture()

    def paste(self, address: str, text: str, seen: Capture) -> None:
        pane = _pane(address)
        if text and pane.bracketed_paste:
            text = bracketed(text)
        elif any(key in text for key in "\r\n\t"):
            raise BackendError(
                Reason.WRITE_REFUSED,
                f"The program in pane {address} is not taking pastes, so it would read line ends "
                "and tabs as keys. Try again, or send one line.",
            )
        pane.write(text.encode(), seen, self.timeout)

    def paste_bracketed(self, address: str, text: str, seen: Capture) -> None:
        _pane(address).write(bracketed(text).encode(), seen, self.timeout)

    def press(self, address: str, keys: Sequence[str], seen: Capture) -> None:
        _pane(address).write(b"".join(map(key_bytes, keys)), seen, self.timeout)

    def open(
        self,
        argv: Sequence[str],
        *,
        cwd: str,
        name: str | None = None,
        env: Mapping[str, str] | None = None,
        size: tuple[int, int] = (120, 40),
    ) -> str:
        # Listing loads this module, and has no use for pexpect or pyte.
        from fm_deliver_pty.pane import Pane

        check_launch(argv, cwd, env)
        if not all(1 <= side <= _LARGEST_SIDE for side in size):
            raise BackendError(
                Reason.BAD_ARGUMENT, f"Give columns and rows between 1 and {_LARGEST_SIDE}."
            )
        # The journal outlives this process, and knows a pane by its address.
        address = os.urandom(8).hex()
        _panes[address] = Pane(address, argv, cwd=cwd, name=name, env=env or {}, size=size)
        return address

    def close(self, address: str) -> None:
        _pane(address).close()
        _panes.pop(address, None)


def _own_panes() -> dict[str, "Pane"]:
    """A forked process inherits the table, but not the threads that serve it."""
    return {address: pane for address, pane in _panes.copy().items() if pane.owner == os.getpid()}


def _pane(address: str) -> "Pane":
    if pane := _own_panes().get(address):
        return pane
    raise BackendError(
        Reason.NO_PANE,
        f"There is no pty pane {address!r}. Only the process that started one can reach it.",
    )


@atexit.register
def _close_all() -> None:
    for pane in _own_panes().values():
        pane.close()
