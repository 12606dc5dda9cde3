"""Each tool call has a thread, so that a long one holds up no other."""

import threading
from collections.abc import Callable
from typing import Literal, TypeVar

import anyio
import anyio.to_thread

from fm_deliver.delivery.calling_off import CALLED_OFF
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason

T = TypeVar("T")
OnCancel = Literal["call off", "finish", "leave"]
"""The server outlives a call that is called off or has to finish, and not one that it leaves."""

MOST_AT_ONCE = 100


class Calls:
    def __init__(self) -> None:
        # The SDK reads stdin on anyio's default threads, which our calls must not use up.
        self._limiter = anyio.CapacityLimiter(MOST_AT_ONCE)
        self._changed = threading.Condition()
        self._running: set[threading.Event] = set()
        self._closed = False

    async def run(self, work: Callable[[], T], on_cancel: OnCancel) -> T:
        cancelled = threading.Event()

        def in_thread() -> T:
            with self._changed:
                if self._closed or cancelled.is_set():
                    raise Error(Reason.INTERRUPTED, "The call was cancelled before it began.")
                if on_cancel != "leave":
                    self._running.add(cancelled)
            CALLED_OFF.set(None if on_cancel == "finish" else cancelled)
            try:
                return work()
            finally:
                with self._changed:
                    self._running.discard(cancelled)
                    self._changed.notify_all()

        try:
            return await anyio.to_thread.run_sync(
                in_thread, abandon_on_cancel=True, limiter=self._limiter
            )
        finally:
            cancelled.set()

    def close(self) -> None:
        """Cancel every call, and wait for those that are writing to a pane."""
        with self._changed:
            self._closed = True
            for cancelled in self._running:
                cancelled.set()
            self._changed.wait_for(lambda: not self._running)
