"""Spacing out attempts that come to nothing."""

import time

_FIRST_SECONDS, _LONGEST_SECONDS = 0.25, 30


class Rest:
    """Each rest is twice the last, for as long as the situation stays the same."""

    def __init__(self) -> None:
        self._situation: object = None
        self._seconds = self._until = 0.0

    def lasts(self, situation: object) -> bool:
        if situation != self._situation:
            self._situation, self._seconds, self._until = situation, 0, 0
        return time.monotonic() < self._until

    def begin(self) -> None:
        self._seconds = min(max(2 * self._seconds, _FIRST_SECONDS), _LONGEST_SECONDS)
        self._until = time.monotonic() + self._seconds
