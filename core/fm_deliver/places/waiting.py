"""The one way to wait, and to be called off: by a signal, or by whoever runs us in a thread."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason

CALLED_OFF: ContextVar[threading.Event | None] = ContextVar("called_off", default=None)
SLOW_PACE = 0.1
"""The longest pause in a wait that may last for a whole turn."""

_EAGER_SECONDS = 0.1
"""Most agents have drawn by then."""
_FIRST_SECONDS, _LONGEST_SECONDS = 0.25, 30
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Recall(threading.Event):
    """As `CALLED_OFF`, it also calls off what would outlive us: a stored message, a host's work."""


def looks(longest: float = 0.05, *, stoppable: bool = True) -> Iterator[float]:
    """The seconds so far: at once, and then after each pause. Raises once it is called off."""
    started = time.monotonic()
    while True:
        yield time.monotonic() - started
        if stoppable:
            stop_if_called_off()
        pause(started, longest)


def pause(since: float, longest: float = 0.05) -> None:
    """Sleep longer as the wait goes on, so that a quick agent is never kept waiting."""
    late = time.monotonic() - since - _EAGER_SECONDS
    time.sleep(min(max(late / 10, 0.001), longest))


def sleep(seconds: float) -> None:
    """Raises as soon as it is called off."""
    (CALLED_OFF.get() or threading.Event()).wait(seconds)
    stop_if_called_off()


def is_called_off() -> bool:
    called_off = CALLED_OFF.get()
    return bool(called_off and called_off.is_set())


def is_recalled() -> bool:
    return isinstance(CALLED_OFF.get(), Recall) and is_called_off()


def stop_if_called_off() -> None:
    if is_called_off():
        raise Error(Reason.INTERRUPTED, "Interrupted.")


@contextmanager
def tidying_up() -> Iterator[None]:
    """The block is not called off."""
    outer = CALLED_OFF.set(None)
    try:
        yield
    finally:
        CALLED_OFF.reset(outer)


@contextmanager
def heeding_signals(*, then_end: bool = True) -> Iterator[None]:
    """A signal that would end the process calls the block off, so that it can tidy up first.

    Afterwards it takes its usual effect, if `then_end`. A second one does so at once.
    """
    if CALLED_OFF.get() or threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = {number: signal.getsignal(number) for number in _ENDING_SIGNALS}
    ending = [n for n, how in usual.items() if how in (signal.SIG_DFL, signal.default_int_handler)]
    called_off, caught = threading.Event(), list[int]()

    def restore() -> None:
        for number in ending:
            signal.signal(number, usual[number])

    def call_off(number: int, _: object) -> None:
        restore()
        caught.append(number)
        called_off.set()

    outer = CALLED_OFF.set(called_off)
    for number in ending:
        signal.signal(number, call_off)
    try:
        yield
    finally:
        restore()
        CALLED_OFF.reset(outer)
        if caught and then_end:
            signal.raise_signal(caught[0])


class Rest:
    """Each rest is twice the last, for as long as the situation stays the same."""

    def __init__(self) -> None:
        self._situation: object = None
        self._seconds = self._until = 0.0

    def lasts(self, situation: object) -> bool:
        if situation != self._situation:
            self._situation, self._seconds, self._until = situation, 0, 0
        return time.monotonic() < self._until

    def begin(self) -> None:
        self._seconds = min(max(2 * self._seconds, _FIRST_SECONDS), _LONGEST_SECONDS)
        self._until = time.monotonic() + self._seconds
