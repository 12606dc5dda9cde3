"""Some agents log no end for a turn, as when they take back a message that was interrupted."""

from collections.abc import Sequence

from fm_deliver.plugin import LogEvent
from fm_deliver_harnesses.logs._metered import MeteredLog


class WithdrawingLog(MeteredLog):
    """Adds that end from another of the agent's files, for as long as the message is the last.

    A position one past the last record says that the end has been given.
    """

    def withdrawn_at(self) -> float | None:
        """A message from before this time, with nothing after it, has been taken back."""
        return None

    def end(self) -> int:
        return super().end() + bool(self.unlogged_end())

    def after(self, position: int) -> tuple[Sequence[LogEvent], int]:
        events, reached = super().after(position)
        withdrawal = self.unlogged_end()
        if not withdrawal or reached != super().end():
            return events, reached
        return (events if position > reached else [*events, withdrawal]), reached + 1

    def last(self) -> LogEvent | None:
        return self.unlogged_end() or super().last()

    def unlogged_end(self) -> LogEvent | None:
        time = self.withdrawn_at()
        last = super().last() if time else None
        if time and last and last.kind == "message" and last.time and last.time < time:
            return LogEvent(kind="interrupted", time=time, withdrawn=last.text)
        return None
