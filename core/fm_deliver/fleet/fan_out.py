"""Many sends in one process, of which a few at a time have the processor.

A write rests on the look before it. If fifty threads read screens at once, each look would be old
by the time of its write. So a send waits for its turn before a look, and never after one.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from fm_deliver import control
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.request import Request
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.waiting import CALLED_OFF, looks
from fm_deliver.sending.send import deliver

_AT_ONCE = 6
_TURN_SECONDS = 0.25
# Standing in line could use up a shorter wait, so that one begins with the send's first turn.
_SHORT_WAIT_SECONDS = 5


class Pace:
    """Unlike a semaphore, it hands turns out in order."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._free = _AT_ONCE
        self._line: deque[threading.Event] = deque()

    def take_turn(self, *, urgent: bool) -> None:
        mine = threading.Event()
        with self._guard:
            if self._free:
                self._free -= 1
                return
            self._line.insert(0 if urgent else len(self._line), mine)
        mine.wait()

    def pass_turn(self) -> None:
        with self._guard:
            if self._line:
                self._line.popleft().set()
            else:
                self._free += 1


class PacedEndpoint(Endpoint):
    """For one thread, which calls `finish` when it is done."""

    def __init__(self, endpoint: Endpoint, pace: Pace) -> None:
        vars(self).update(vars(endpoint))
        self.has_typed = False
        self._pace = pace
        self._finished = False
        self._turn_ends: float | None = None

    def look(self, harness: str | None = None) -> Look:
        if self._finished:
            return super().look(harness)
        self.await_turn()
        look = super().look(harness)
        if not (self.has_typed or look.reading.composer == "empty"):
            self._turn_ends = 0  # Something is in the way, so the next look can wait.
        return look

    def paste(self, pieces: Sequence[str], seen: Look) -> None:
        self.has_typed = True
        super().paste(pieces, seen)

    def press(self, keys: Sequence[str], seen: Look) -> None:
        self.has_typed = True
        super().press(keys, seen)

    def await_turn(self) -> None:
        if self._turn_ends is None or time.monotonic() >= self._turn_ends:
            self.rest()
            self._pace.take_turn(urgent=self.has_typed)
            self._turn_ends = time.monotonic() + _TURN_SECONDS

    def finish(self) -> None:
        """No write follows, so later looks need no turn."""
        self._finished = True
        self.rest()

    def rest(self) -> None:
        if self._turn_ends is not None:
            self._turn_ends = None
            self._pace.pass_turn()


def fan_out(
    members: Mapping[str, Endpoint],
    request: Request,
    progress: Callable[[int, int], None],
    *,
    asking: bool = False,
) -> list[Receipt]:
    """`members` is by message id. Whatever ends this, every send has ended first."""
    pace, called_off = Pace(), CALLED_OFF.get() or threading.Event()

    def send(id: str, member: Endpoint) -> Receipt:
        CALLED_OFF.set(called_off)
        endpoint = PacedEndpoint(member, pace)
        try:
            if request.terms(endpoint.setup.config.send).wait < _SHORT_WAIT_SECONDS:
                endpoint.await_turn()
            if asking:
                return control.ask.ask(endpoint, replace(request, id=id), endpoint.finish)
            return deliver(endpoint, replace(request, id=id))
        finally:
            endpoint.finish()

    with ThreadPoolExecutor(len(members) or 1) as threads:
        try:
            sends = [threads.submit(send, *member) for member in members.items()]
            shown = None
            # A signal may reach any thread, and is heeded only once this one wakes.
            for _ in looks(0.02, stoppable=False):
                if (done := sum(each.done() for each in sends)) != shown:
                    progress(shown := done, len(sends))
                if done == len(sends):
                    break
        except BaseException:
            called_off.set()
            raise
    return [each.result() for each in sends]
