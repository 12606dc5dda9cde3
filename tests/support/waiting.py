"""Polling to a deadline."""

import time


def until(condition, what="the condition", timeout=20.0):
    """Return the first true value of `condition()`, or fail saying `what` never came."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout:g} s for {what}.")
        time.sleep(0.01)
    return value
