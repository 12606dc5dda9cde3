"""Polling to a deadline."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Seconds. Only a failure takes so long, and it ends before a turn that `SLOW 120` holds.
TIMEOUT = 90


class LabError(RuntimeError):
    """The lab failed, as opposed to the program under test."""


def wait_until(
    condition: Callable[[], T],
    what: str,
    timeout: float = TIMEOUT,
    *,
    show: Callable[[], str] = str,
    every: float = 0.03,
) -> T:
    """The first true value of `condition`. On a time-out the error ends with `show()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"timed out waiting for {what}\n{show()}")
        time.sleep(every)
    return value
