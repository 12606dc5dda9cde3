"""Calling code that may never return."""

import threading
from collections.abc import Callable
from contextvars import copy_context
from typing import Generic, TypeVar

Result = TypeVar("Result")


class Hung(Exception):
    """The call is still running. Python can't stop it, but won't wait for it at exit."""


class Call(Generic[Result]):
    """Starts at once, on a thread of its own."""

    def __init__(self, function: Callable[[], Result]) -> None:
        self._function = function
        self._error: BaseException | None = None
        self._done = threading.Event()
        try:
            threading.Thread(target=copy_context().run, args=(self._run,), daemon=True).start()
        except RuntimeError:  # No thread starts while Python exits, and panes are closed then.
            self._run()

    @property
    def running(self) -> bool:
        return not self._done.is_set()

    def result(self, seconds: float | None = None) -> Result:
        """What the function returned or raised, or `Hung` after `seconds`."""
        if not self._done.wait(seconds):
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
            self._done.set()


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
