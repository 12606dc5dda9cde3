"""What a `when` can wait for. One look says yes or no, or raises."""

import os
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from fm_deliver.api.pane import Pane
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.waiting import looks, sleep, stop_if_called_off
from fm_deliver.turns.tracker import Tracker

_LONGEST_CHECK_SECONDS = 60
_SETTLING_SECONDS = 2
_MOST_ERRORS = 5
_FINAL = (Reason.AGENT_GONE, Reason.TURN_FAILED, Reason.JOURNAL_UNUSABLE)


class Condition(Protocol):
    def holds(self, deadline: float) -> bool: ...


class Subject(NamedTuple):
    """The pane that a condition is about, if there is one."""

    target: str = ""
    key: str = ""
    """The target with its server, as events give it."""
    name: str | None = None
    harness: str | None = None


class PaneIs:
    def __init__(self, endpoint: Endpoint, state: str) -> None:
        self._tracker, self._state = Tracker(endpoint), state

    def holds(self, deadline: float) -> bool:
        tracker = self._tracker
        tracker.look()
        if tracker.reading.activity == "gone" != self._state:
            raise Error(Reason.AGENT_GONE, "The agent has ended.")
        if self._state != "idle":
            return tracker.reading.activity == self._state
        if tracker.failure():
            raise Error(Reason.TURN_FAILED, "The agent's turn failed.")
        return tracker.is_idle() and not (tracker.last and tracker.last.kind == "failed")


class FarPaneIs:
    """A pane on another host, which each look reads afresh."""

    def __init__(self, pane: Pane, state: str) -> None:
        self._pane, self._state = pane, state

    def holds(self, deadline: float) -> bool:
        try:
            activity = self._pane.read().activity
        except Error as error:
            if error.reason is not Reason.NO_PANE:
                raise
            activity = "gone"
        if activity == "gone" != self._state:
            raise Error(Reason.AGENT_GONE, "The agent has ended.")
        if activity == self._state == "idle":
            return self._has_ended_well(deadline)
        return activity == self._state

    def _has_ended_well(self, deadline: float) -> bool:
        """A reading is also idle after a failed turn, and before one that is about to start."""
        seconds = min(max(deadline - time.monotonic(), 0), _SETTLING_SECONDS)
        result = self._pane.wait("idle", timeout=seconds)
        if result.ok or result.reason in (Reason.TIMED_OUT, Reason.DIALOG):
            return result.ok
        raise Error(result.reason, result.detail)


class Succeeds:
    """Exit 0 is yes and 1 is no. Anything else is an error."""

    def __init__(self, argv: Sequence[str]) -> None:
        self._argv = argv

    def holds(self, deadline: float) -> bool:
        nowhere = subprocess.DEVNULL
        try:
            check = subprocess.Popen(
                self._argv, stdin=nowhere, stdout=nowhere, stderr=nowhere, process_group=0
            )
        except OSError as error:
            raise self._failed(f"could not start: {error.strerror}") from None
        try:
            for waited in looks():
                if (status := check.poll()) is not None:
                    break
                if time.monotonic() >= deadline:
                    return False
                if waited >= _LONGEST_CHECK_SECONDS:
                    raise self._failed(f"took over {_LONGEST_CHECK_SECONDS} s")
        finally:
            if check.returncode is None:
                with suppress(OSError):
                    os.killpg(check.pid, signal.SIGKILL)
                check.wait()
        if status not in (0, 1):
            raise self._failed(f"ended with status {status}, where 0 is yes and 1 is no")
        return status == 0

    def _failed(self, how: str) -> Error:
        return Error(Reason.CHECK_FAILED, f"The check {self._argv[0]!r} {how}.")


def has_held(condition: Condition, in_a_row: int, every: float, timeout: float) -> bool:
    """Wait for that many yeses in a row. False at the time limit."""
    deadline = time.monotonic() + timeout
    yeses = errors = 0
    while time.monotonic() < deadline:
        try:
            yeses, errors = (yeses + 1 if condition.holds(deadline) else 0), 0
        except Error as error:
            yeses, errors = 0, errors + 1
            if error.reason in _FINAL or errors == _MOST_ERRORS:
                raise
        stop_if_called_off()
        if yeses == in_a_row:
            return True
        sleep(max(min(every, deadline - time.monotonic()), 0))
    return False
