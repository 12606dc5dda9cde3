"""What an agent's own log says about the turn that is running. With no certain log, nothing."""

from contextlib import suppress
from pathlib import Path

from fm_deliver.delivery.binding import bound_log
from fm_deliver.delivery.endpoint import Endpoint, Look
from fm_deliver.model.session_log import LogEvent

_UNFAILED = ("interrupted", "finished")
_ENDINGS = (*_UNFAILED, "failed", "refused")


class TurnLog:
    def __init__(self, endpoint: Endpoint, look: Look, state: Path) -> None:
        self._log = None
        self._last: LogEvent | None = None
        self._position = 0
        self._ended = self._begun = False
        self.prompt: str | None = None
        """The turn's message, if the agent has written nothing in reply."""
        # A reader is a plugin. Whatever goes wrong in it only leaves us with the screen.
        with suppress(Exception):
            if log := bound_log(endpoint, look, state):
                self._position, self._last = log.end(), log.last()
                self._log = log
        if self._last and self._last.kind == "message":
            self.prompt = self._last.text

    def is_open(self) -> bool:
        return self._last is not None and self._last.kind not in _ENDINGS

    def is_closed(self) -> bool:
        return self._last is not None and self._last.kind in _ENDINGS

    def has_ended(self) -> bool:
        """Whether the log has gained the end of a turn since it was opened here."""
        self._read_on()
        return self._ended

    def has_had_a_turn(self) -> bool:
        """Whether another turn has begun since then, and has ended without failing."""
        self._read_on()
        return self._begun and self._last is not None and self._last.kind in _UNFAILED

    def _read_on(self) -> None:
        if self._log:
            with suppress(Exception):
                events, self._position = self._log.after(self._position)
                for event in events:
                    self._follow(event)

    def _follow(self, event: LogEvent) -> None:
        self._last = event
        self._begun |= event.kind == "message"
        if event.kind in _ENDINGS:
            self._ended = True
        elif not self._ended:
            self.prompt = event.text if event.kind == "message" else None
