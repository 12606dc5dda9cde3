"""Each tool call has a thread, so that a long one holds up no other."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Literal, TypeVar

from fm_deliver.delivery.calling_off import CALLED_OFF

T = TypeVar("T")
OnCancel = Literal["call off", "finish", "leave"]
"""The server outlives a call that is called off or has to finish, and not one that it leaves."""

_MOST_AT_ONCE = 100


class Calls:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(_MOST_AT_ONCE)
        self._changed = threading.Condition()
        self._running: set[threading.Event] = set()

    async def run(self, work: Callable[[], T], on_cancel: OnCancel) -> T:
        cancelled, ended = threading.Event(), Future[T]()

        def in_thread() -> None:
            if on_cancel == "call off":
                CALLED_OFF.set(cancelled)
            try:
                if ended.set_running_or_notify_cancel():
                    ended.set_result(work())
            except Exception as error:
                ended.set_exception(error)
            finally:
                with self._changed:
                    self._running.discard(cancelled)
                    self._changed.notify_all()

        async with self._places:
            with self._changed:
                # Not a pool's thread, which the interpreter would wait for as it exits.
                threading.Thread(target=in_thread, daemon=True).start()
                if on_cancel != "leave":
                    self._running.add(cancelled)
            try:
                return await asyncio.wrap_future(ended)
            finally:
                cancelled.set()

    def close(self) -> None:
        """Cancel every call, and wait for those that are writing to a pane."""
        with self._changed:
            for cancelled in self._running:
                cancelled.set()
            self._changed.wait_for(lambda: not self._running)
