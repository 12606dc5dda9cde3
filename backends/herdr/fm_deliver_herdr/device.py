"""A pane's terminal device, for what herdr does not tell or do."""

import os
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache

from fm_deliver.plugin import BackendError, run_program
from fm_deliver_herdr.terminals import Terminal

_REPAINT_SECONDS = 1
_LOOK_EVERY_SECONDS = 0.05


def rows_of(terminal: Terminal) -> int | None:
    with suppress(BackendError, OSError), _opened(terminal) as device:
        return os.get_terminal_size(device).lines
    return None


def repaint(terminal: Terminal, screen: Callable[[], str]) -> None:
    """Take a row away until the program has drawn. herdr does so itself once a person attaches."""
    with suppress(BackendError, OSError, termios.error), _opened(terminal) as device:
        (rows, cols), before = termios.tcgetwinsize(device), screen()
        deadline = time.monotonic() + _REPAINT_SECONDS
        termios.tcsetwinsize(device, (rows - 1, cols))
        try:
            time.sleep(_LOOK_EVERY_SECONDS)
            while screen() == before and time.monotonic() < deadline:
                time.sleep(_LOOK_EVERY_SECONDS)
        finally:
            if termios.tcgetwinsize(device) == (rows - 1, cols):
                termios.tcsetwinsize(device, (rows, cols))


@contextmanager
def _opened(terminal: Terminal) -> Iterator[int]:
    device = os.open(_path_of(terminal), os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        yield device
    finally:
        os.close(device)


@lru_cache(maxsize=1024)
def _path_of(terminal: Terminal) -> str:
    listed = run_program(["ps", "-o", "tty=", "-p", str(terminal.pid)], timeout=2)
    return f"/dev/{listed.stdout.strip()}"
