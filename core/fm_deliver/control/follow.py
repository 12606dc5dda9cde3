"""Following one run of an agent from look to look, for `wait` and `ask`."""

import time
from contextlib import suppress

from msgspec.structs import replace

from fm_deliver.delivery.binding import Binder
from fm_deliver.delivery.endpoint import AgentRun, Endpoint, Look
from fm_deliver.delivery.journal import Journal
from fm_deliver.delivery.marks import Mark
from fm_deliver.delivery.turn import is_running, of_this_run, with_log
from fm_deliver.delivery.witness import LOG_LAG_SECONDS
from fm_deliver.model.errors import BackendError
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import PANE_GONE, Reason
from fm_deliver.model.session_log import LogEvent

_GAP_SECONDS = 1
"""How long a screen can look idle before a turn that is certain to start."""
_STALLED_SECONDS = 3
"""An idle screen that stands still for this long overrules a turn that the log never ended."""
_RETRY_SECONDS = 0.4
"""An agent may log a failure, and only then show that it will try again."""
_LINGERING_SECONDS = 6
"""A busy mark can outlast a failed turn by this long."""


class Follower:
    def __init__(self, endpoint: Endpoint, journal: Journal, run: AgentRun | None = None) -> None:
        self._endpoint, self._journal, self._run = endpoint, journal, run
        self.reading = Reading(
            harness=None, composer="unknown", activity="unknown", reason=Reason.NO_COMPOSER
        )
        self.last: LogEvent | None = None
        """The newest event of this run in its log."""
        self._unlogged: list[Mark] = []
        self._has_log = self._saw_a_turn = False
        self._state_since = self._still_since = time.monotonic()

    def look(self) -> None:
        before = (self.reading.activity, self.reading.dialog, self.last)
        history = self.reading.layout.history
        look, reading = self._screen()
        if look and reading.activity != "gone":
            self._read_log(look)
        self.reading = with_log(reading, self.last, time.time())
        self._saw_a_turn |= self.reading.activity == "busy"
        if before != (self.reading.activity, self.reading.dialog, self.last):
            self._state_since = self._still_since = time.monotonic()
        if history != self.reading.layout.history:
            self._still_since = time.monotonic()

    def has_stood(self, seconds: float) -> bool:
        return time.monotonic() - self._state_since >= seconds

    def is_idle(self) -> bool:
        """Idle, and not merely yet to start on a message that it has taken."""
        if self.reading.activity != "idle" or self._expects_a_turn():
            return False
        if is_running(self.last):
            return time.monotonic() - self._still_since >= _STALLED_SECONDS
        if self.last and self.last.kind == "failed":
            return self.has_stood(_RETRY_SECONDS)
        return True

    def failure(self) -> LogEvent | None:
        """The failure of the latest turn, once the agent has given up."""
        if self.last is None or self.last.kind != "failed":
            return None
        if self.reading.activity == "busy":
            recent = time.time() - (self.last.time or 0) < _LINGERING_SECONDS
            given_up = recent and self.has_stood(_GAP_SECONDS)
        else:
            given_up = self.has_stood(_RETRY_SECONDS)
        return self.last if given_up and not self._expects_a_turn() else None

    def _expects_a_turn(self) -> bool:
        if self._unlogged:
            mark = self._unlogged[-1]
            age = time.time() - (mark.proven or mark.time)
            if mark.idle and not mark.contested and 0 <= age < LOG_LAG_SECONDS:
                return True
        elif self._has_log:
            return False
        sent = self._journal.latest_in(self._endpoint.key)
        if sent is None or self.has_stood(_GAP_SECONDS):
            return False
        age = time.time() - sent.receipt.time - sent.receipt.elapsed_ms / 1000
        return sent.receipt.outcome == "queued" or (age < _GAP_SECONDS and not self._saw_a_turn)

    def _screen(self) -> tuple[Look | None, Reading]:
        try:
            look = self._endpoint.look()
        except BackendError as error:
            if error.reason not in PANE_GONE:
                raise
            if error.reason is Reason.NO_SERVER:
                # A server that can't be reached has not taken its agents with it.
                if self._run is None or not self._run.pid:
                    raise
                if self._run.lives():
                    return None, replace(self._gone(error.reason), activity="unknown")
            return None, self._gone(Reason.AGENT_GONE)
        run, reading = self._run, look.reading
        if run and reading.activity == "gone" and run.lives():
            return None, replace(reading, activity="unknown", reason=Reason.SUSPENDED)
        # A start script that still lives has only handed over to the agent itself.
        if run and not run.may_be(look.occupant) and not run.lives():
            return None, self._gone(Reason.PANE_REPLACED)
        if look.occupant.pid or run is None:
            self._run = look.occupant
        return look, reading

    def _gone(self, reason: Reason) -> Reading:
        harness = self.reading.harness
        return Reading(
            harness=harness, composer="unknown", activity="gone", source="process", reason=reason
        )

    def _read_log(self, look: Look) -> None:
        self.last, self._unlogged, self._has_log = None, [], False
        with suppress(Exception):
            if binder := Binder.of(self._endpoint, look, self._journal.database.state):
                # In this order, a message that is logged meanwhile shows in one or the other.
                unlogged = binder.settled().pending
                if log := binder.bound():
                    self.last = of_this_run(log.last(), binder.agent.since)
                self._unlogged, self._has_log = unlogged, log is not None
