"""Some agents take back a message that is interrupted before any output, and log no end for it."""

from abc import abstractmethod
from collections.abc import Sequence

from fm_deliver.plugin import JsonLinesLog, LogEvent


class WithdrawingLog(JsonLinesLog):
    """Adds that end from another of the agent's files, for as long as the message is the last.

    A position one past the last record says that the end has been given.
    """

    @abstractmethod
    def withdrawn_at(self) -> float | None:
        """A message from before this time, with nothing after it, has been taken back."""

    def end(self) -> int:
        return super().end() + bool(self._withdrawal())

    def after(self, position: int) -> tuple[Sequence[LogEvent], int]:
        events, reached = super().after(position)
        withdrawal = self._withdrawal()
        if not withdrawal or reached != super().end():
            return events, reached
        return (events if position > reached else [*events, withdrawal]), reached + 1

    def last(self) -> LogEvent | None:
        return self._withdrawal() or super().last()

    def _withdrawal(self) -> LogEvent | None:
        time = self.withdrawn_at()
        last = super().last() if time else None
        if time and last and last.kind == "message" and last.time and last.time < time:
            return LogEvent(kind="interrupted", time=time)
        return None
