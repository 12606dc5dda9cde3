"""Many sends in one process: a few at a time have the processor, and all can be called off.

A write rests on the look before it. If fifty threads read screens at once, each look would be old
by the time of its write. So a send waits for its turn before a look, and never after one.
"""

import threading
import time
from collections import deque
from collections.abc import Sequence

from fm_deliver.delivery.endpoint import Endpoint, Look
from fm_deliver.model.errors import BackendError
from fm_deliver.model.reasons import Reason

_AT_ONCE = 6
_TURN_SECONDS = 0.25


class Pace:
    """Unlike a semaphore, it hands turns out in order."""

    def __init__(self) -> None:
        self.guard = threading.Lock()
        self.called_off = False
        self._free = _AT_ONCE
        self._line: deque[threading.Event] = deque()

    def call_off(self) -> None:
        """From now on, a send that has not yet typed never will."""
        with self.guard:
            self.called_off = True

    def take_turn(self, *, urgent: bool) -> None:
        mine = threading.Event()
        with self.guard:
            if self._free:
                self._free -= 1
                return
            self._line.insert(0 if urgent else len(self._line), mine)
        mine.wait()

    def pass_turn(self) -> None:
        with self.guard:
            if self._line:
                self._line.popleft().set()
            else:
                self._free += 1


class PacedEndpoint(Endpoint):
    """For one thread, which calls `rest` when it is done."""

    def __init__(self, endpoint: Endpoint, pace: Pace) -> None:
        vars(self).update(vars(endpoint))
        self.has_typed = False
        self._pace = pace
        self._turn_ends: float | None = None

    def look(self, harness: str | None = None) -> Look:
        self.await_turn()
        self._go_on(typing=False)
        look = super().look(harness)
        if not (self.has_typed or look.reading.composer == "empty"):
            self._turn_ends = 0  # Something is in the way, so the next look can wait.
        return look

    def paste(self, pieces: Sequence[str], seen: Look) -> None:
        self._go_on(typing=True)
        super().paste(pieces, seen)

    def press(self, keys: Sequence[str], seen: Look) -> None:
        self._go_on(typing=True)
        super().press(keys, seen)

    def await_turn(self) -> None:
        if self._turn_ends is None or time.monotonic() >= self._turn_ends:
            self.rest()
            self._pace.take_turn(urgent=self.has_typed)
            self._turn_ends = time.monotonic() + _TURN_SECONDS

    def rest(self) -> None:
        if self._turn_ends is not None:
            self._turn_ends = None
            self._pace.pass_turn()

    def _go_on(self, *, typing: bool) -> None:
        with self._pace.guard:
            if self._pace.called_off and not self.has_typed:
                raise BackendError(Reason.INTERRUPTED, "Interrupted.")
            self.has_typed |= typing
