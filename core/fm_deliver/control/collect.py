"""Waiting for the reply to a message that has gone in. It never writes to the pane."""

import shlex
import time

from fm_deliver.control.follow import Follower
from fm_deliver.control.reply import Turn, reply_on_screen
from fm_deliver.control.wait import LONGEST_PAUSE, failure_cause
from fm_deliver.delivery.calling_off import stop_if_called_off
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.delivery.journal import Entry, Journal
from fm_deliver.delivery.marks import fingerprint
from fm_deliver.delivery.message import as_kept
from fm_deliver.delivery.polling import pause
from fm_deliver.delivery.witness import Witness
from fm_deliver.model.config import AskConfig
from fm_deliver.model.errors import Error
from fm_deliver.model.reading import Source
from fm_deliver.model.reasons import Reason
from fm_deliver.model.session_log import SessionLog

_AFTERMATH_SECONDS = 1
"""A screen that stays busy for longer after the log's end of a turn is busy with something else."""
_SLOWEST_LOG_SECONDS = 30
_MAY_HAVE_ACTED = "no log shows whether it replied. Check its work before you ask anew."
_NOT_WHOLE = (
    "No log that is certain to be this agent's has it, and the screen can't be shown to hold the "
    "whole reply. `fm-deliver peek` shows what it holds."
)


class Collector:
    def __init__(
        self, endpoint: Endpoint | None, journal: Journal, entry: Entry, text: str, witness: Witness
    ) -> None:
        """Without an endpoint, the pane has gone and only the log is left."""
        self._endpoint, self._journal, self._entry, self._text = endpoint, journal, entry, text
        self._witness = witness
        self._follower = Follower(endpoint, journal, entry.occupant) if endpoint else None
        self._log: SessionLog | None = None
        self._turn: Turn | None = None
        self._position = 0
        self._logged_at = time.monotonic()
        self._again = f"the same `ask` with --id {shlex.quote(entry.receipt.id)} collects the reply"

    def run(self, limits: AskConfig) -> tuple[str, Source]:
        """Raises `Error` to say why there is no reply."""
        started = time.monotonic()
        while True:
            # The log is read second, so it is never behind what the screen has shown.
            if self._follower:
                self._follower.look()
            self._read_log()
            if self._turn and (reply := self._from_log(self._turn)) is not None:
                return reply, "log"
            if self._has_stopped(limits.dialog):
                if reply := self._from_screen():
                    return reply, "screen"
                if not self._witness.is_expected():
                    raise Error(Reason.NO_REPLY, _NOT_WHOLE)
                if time.monotonic() - started >= _SLOWEST_LOG_SECONDS:
                    cause = "The agent looks idle, and has not logged the message."
                    raise Error(Reason.NO_REPLY, f"{cause} If it does, {self._again}.")
            if time.monotonic() - started >= limits.timeout:
                late = f"No reply came within {limits.timeout:g} s. Later, {self._again}."
                raise Error(Reason.TIMED_OUT, late)
            stop_if_called_off()
            pause(started, LONGEST_PAUSE)

    def _read_log(self) -> None:
        if self._log is None and (found := self._witness.find()):
            self._log, mark = found
            self._turn = Turn(mark, self._log.place)
            self._position = mark.positions.get(self._log.place, 0)
        if self._log and self._turn:
            try:
                events, self._position = self._log.after(self._position)
            except Exception:  # A reader is a plugin, and the screen is still there.
                self._log = self._turn = None
                return
            self._turn.take(events)
            if events:
                self._logged_at = time.monotonic()

    def _from_log(self, turn: Turn) -> str | None:
        if turn.end is None:
            if turn.followed:
                cause = "Another message entered its turn, so no reply is its own. Ask anew."
                raise Error(Reason.NO_REPLY, cause)
            return None
        follower = self._follower
        over = turn.followed or follower is None or follower.reading.activity == "gone"
        if turn.end.kind == "interrupted":
            raise Error(Reason.TURN_INTERRUPTED, "Its turn was interrupted. Ask anew.")
        if turn.end.kind == "failed":
            if over or (follower and (follower.failure() or follower.is_idle())):
                raise Error(Reason.TURN_FAILED, f"{failure_cause(turn.end)} Mend that; ask anew.")
            return None
        quiet = time.monotonic() - self._logged_at >= _AFTERMATH_SECONDS
        idle = follower and follower.reading.activity == "idle"
        return turn.reply if over or idle or quiet else None

    def _has_stopped(self, dialog: float) -> bool:
        follower = self._follower
        if follower is None or follower.reading.activity == "gone":
            cause = "left no reply. Ask anew." if self._turn else _MAY_HAVE_ACTED
            raise Error(Reason.AGENT_GONE, f"The agent has gone, and {cause}")
        if self._turn and self._turn.end:
            return False
        if follower.reading.activity == "blocked" and follower.has_stood(dialog):
            raise Error(Reason.DIALOG, f"A dialog is open. Once it is answered, {self._again}.")
        if self._turn:
            quiet = time.monotonic() - self._logged_at >= _AFTERMATH_SECONDS
            if quiet and follower.is_idle():
                cause = "The agent is idle, and has logged no end of that turn."
                raise Error(Reason.NO_REPLY, f"{cause} If it does, {self._again}.")
            return False
        return follower.is_idle()

    def _from_screen(self) -> str | None:
        endpoint, name = self._endpoint, self._entry.receipt.harness
        latest = endpoint and self._journal.latest_in(endpoint.key)
        ours = latest and latest.receipt.id == self._entry.receipt.id
        if endpoint and name and ours and self._follower:
            harness = endpoint.registry.harness(name)
            digest = fingerprint(as_kept(self._text, harness))
            return reply_on_screen(self._follower.reading, digest, harness)
        return None
