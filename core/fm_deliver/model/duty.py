"""A part of the work of `watch`."""

from typing import Protocol


class Duty(Protocol):
    def tick(self) -> None:
        """Start what is due, and return at once."""

    def finish(self) -> None:
        """Wait for the work that is under way, and start no more."""
