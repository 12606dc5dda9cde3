"""What the verbs that press keys share: the pane's lock, a time limit and one run of an agent."""

import os
import signal
import time
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

from msgspec.structs import replace

from fm_deliver.delivery.machine import STEADY_SECONDS
from fm_deliver.model.errors import BackendError, Error, NotNowError
from fm_deliver.model.harness import Harness
from fm_deliver.model.keys import parse_key
from fm_deliver.model.obstacles import obstacle_words
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import ms_since, with_target
from fm_deliver.model.request import limits
from fm_deliver.model.result import Result
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.locks import pane_lock
from fm_deliver.places.waiting import looks, stop_if_called_off

T = TypeVar("T")
DRAWN_SECONDS = 0.3
"""A sight that has stood for this long is not a half-drawn frame."""
NOTHING_PRESSED = "Nothing was pressed."


def obstacle(look: Look) -> Error:
    """Why no key may be pressed on this screen."""
    reason = look.reading.reason
    kind = Error if reason in (Reason.AGENT_GONE, Reason.NO_AGENT) else NotNowError
    return kind(
        reason, with_target(" ".join(obstacle_words(reason, look.reading)), look.reading.target)
    )


class Grip:
    seen: Look
    """The latest look. `hold` takes the first."""

    def __init__(self, endpoint: Endpoint, timeout: float | None) -> None:
        self.endpoint = endpoint
        self.started = time.monotonic()
        self.deadline = self.started + limits(endpoint.setup.config.send, timeout=timeout).timeout
        self.in_doubt = False
        """A key may have gone in whose effect has not been seen."""
        self.so_far = NOTHING_PRESSED
        """For people, should the verb stop here with nothing in doubt."""
        self._first: Look | None = None

    @property
    def harness(self) -> Harness:
        if self.seen.reading.harness is None:
            raise obstacle(self.seen)
        return self.endpoint.registry.harnesses[self.seen.reading.harness]

    def hold(self, verb: Callable[[], Result]) -> Result:
        """Run `verb` under the pane's lock. An error becomes a result."""
        try:
            with pane_lock(self.endpoint.key, self.deadline):
                self._first = self.seen = self.endpoint.look()
                return self._told(verb())
        except Error as error:
            if self.in_doubt:
                advice = (
                    "Keys were pressed: look with `fm-deliver peek TARGET` before trying again."
                )
                return self.result("unconfirmed", error.reason, f"{error.detail} {advice}")
            outcome: Literal["deferred", "failed"] = (
                "deferred" if error.outcome == "deferred" else "failed"
            )
            return self.result(outcome, error.reason, f"{error.detail} {self.so_far}")

    def _told(self, result: Result) -> Result:
        """The alias hears of an ended turn under the lock, before a send can start the next."""
        alias = self.endpoint.alias
        is_stopped = result.reason is Reason.TURN_ENDED and result.activity == "idle"
        if is_stopped and alias and alias.interrupted:
            try:
                alias.interrupted()
            except Error as error:
                return replace(result, detail=f"{result.detail} {error.detail}")
        return result

    def look(self) -> Look:
        self.seen = self.endpoint.look()
        if self._first and not self._first.occupant.may_be(self.seen.occupant):
            raise Error(Reason.PANE_REPLACED, "Another agent is in that pane now.")
        return self.seen

    def press(self, keys: Sequence[str]) -> None:
        """Press on the strength of the latest look. Do nothing slow between the two."""
        stop_if_called_off()
        try:
            self.endpoint.press([parse_key(key) for key in keys], self.seen)
        except BackendError as error:
            self.in_doubt |= error.maybe_written
            raise
        self.in_doubt = True

    def signal_for_ctrl_c(self) -> bool:
        """In line mode the key only stands for a signal, but it also drops what was typed ahead."""
        reader = (self.seen.capture.foreground or (None,))[-1]
        if not (reader and reader.pid and reader.line_mode):
            return False
        stop_if_called_off()
        self.endpoint.before_write()
        try:
            os.killpg(os.getpgid(reader.pid), signal.SIGINT)
        except OSError:
            return False
        self.in_doubt = True
        return True

    def paste(self, text: str) -> None:
        stop_if_called_off()
        try:
            self.endpoint.paste([text], self.seen)
        except BackendError as error:
            self.in_doubt |= error.maybe_written
            raise
        self.in_doubt = True

    def watch(self, judge: Callable[[Look], T | None], *, steady: float = 0) -> T | None:
        """Look until `judge` has given one true value for `steady` seconds, or time is up."""
        since, last = time.monotonic(), None
        for _ in looks():
            verdict = judge(self.look())
            if verdict != last:
                last, since = verdict, self.seen.time
            if verdict and self.seen.time - since >= steady:
                return verdict
            if self.seen.time >= self.deadline + (steady if verdict else 0):
                break
        return None

    def expect(self, wanted: Callable[[Look], object]) -> bool:
        """Whether a fresh look is as wanted, allowing for a frame that is half drawn."""
        for waited in looks():
            if wanted(self.look()):
                return True
            blank = self.seen.reading.reason is Reason.NO_COMPOSER
            if waited >= (STEADY_SECONDS if blank else DRAWN_SECONDS):
                break
        return False

    def result(
        self,
        outcome: Literal["done", "failed", "unconfirmed", "deferred"],
        reason: Reason,
        detail: str,
    ) -> Result:
        reading = self.seen.reading if self._first else None
        return Result(
            outcome=outcome,
            reason=reason,
            target=self.endpoint.target,
            harness=(self._first and self._first.reading.harness) or None,
            activity=reading.activity if reading else "unknown",
            source=reading.source if reading else "screen",
            dialog=reading.dialog if reading else None,
            elapsed_ms=ms_since(self.started),
            detail=detail,
        )
