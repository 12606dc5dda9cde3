"""Calling code that may never return."""

import _thread
from collections.abc import Callable
from contextvars import copy_context
from typing import Generic, TypeVar

T = TypeVar("T")


class Hung(Exception):
    """The call is still running. Python can't stop it, but won't wait for it at exit."""


class Call(Generic[T]):
    """Starts at once, on a thread of its own."""

    def __init__(self, function: Callable[[], T]) -> None:
        self._function = function
        self._error: BaseException | None = None
        self.running = True
        self._unfinished = _thread.allocate_lock()
        self._unfinished.acquire()
        try:
            # `threading.Thread` waits to see its thread start, which triples the cost of a call.
            _thread.start_new_thread(copy_context().run, (self._run,))
        except RuntimeError:  # No thread starts while Python exits, and panes are closed then.
            self._run()

    def result(self, seconds: float | None = None) -> T:
        """What the function returned or raised, or `Hung` after `seconds`."""
        if self.running and self._unfinished.acquire(
            timeout=-1 if seconds is None else max(seconds, 0)
        ):
            self._unfinished.release()
        if self.running:
            raise Hung(f"hung for {seconds:g} s")
        if self._error:
            raise self._error
        return self._result

    def _run(self) -> None:
        try:
            self._result = self._function()
        except BaseException as error:
            self._error = error
        finally:
            self.running = False
            self._unfinished.release()


FAULTS = (Exception, SystemExit)
"""All that a plugin may do to its caller. An interrupt is the user's."""


def described(fault: BaseException, *, quoting: bool = True) -> str:
    """Completes "it ...". Without `quoting`, the words of the exception are left out."""
    if isinstance(fault, Hung):
        return str(fault)
    if quoting:
        return f"raised {fault!r}"
    import traceback

    place = traceback.extract_tb(fault.__traceback__)[-1]
    return f"raised {type(fault).__name__} at {place.filename}:{place.lineno}"
