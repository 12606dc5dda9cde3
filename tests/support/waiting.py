"""Polling to a deadline."""

import time

import psutil


def until(condition, what="the condition", timeout=20.0):
    """Return the first true value of `condition()`, or fail saying `what` never came."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout:g} s for {what}.")
        time.sleep(0.01)
    return value


def ended(pid):
    """A zombie counts: tmux 3.3a now and then fails to collect a pane's program."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
