"""What an agent's own log says about the turn that is running. With no certain log, nothing."""

from contextlib import suppress
from pathlib import Path

from fm_deliver.delivery.binding import bound_log
from fm_deliver.delivery.echo import Echo, Pasted
from fm_deliver.delivery.endpoint import Endpoint, Look
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Reading
from fm_deliver.model.session_log import LogEvent

_ENDINGS = ("interrupted", "finished", "failed")


class TurnLog:
    def __init__(self, endpoint: Endpoint, look: Look, state: Path) -> None:
        self._log = None
        self._last: LogEvent | None = None
        self._position = 0
        self._ended = False
        with suppress(OSError):
            if log := bound_log(endpoint, look, state):
                self._position, self._last = log.end(), log.last()
                self._log = log

    @property
    def prompt(self) -> str | None:
        """The turn's message, if the agent has written nothing in reply."""
        return self._last.text if self._last and self._last.kind == "message" else None

    def runs_behind(self, reading: Reading, harness: Harness) -> bool:
        """Whether a turn is open whose prompt has not come back to the composer."""
        if self._last is None or self._last.kind in _ENDINGS or self._ended:
            return False
        prompt = Pasted(self.prompt or "", harness.paste)
        return prompt.compare(reading.text or "", clipped=reading.layout.clipped) is not Echo.WHOLE

    def has_ended(self) -> bool:
        if self._log and not self._ended:
            with suppress(OSError):
                events, self._position = self._log.after(self._position)
                self._ended = any(event.kind in _ENDINGS for event in events)
                self._last = next((e for e in reversed(events) if e.kind == "message"), self._last)
        return self._ended
