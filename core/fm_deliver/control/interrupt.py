"""Ending a turn, and proving it.

The key is pressed once, on a fresh look at a running turn whose composer has the keyboard: in an
idle agent it opens menus or quits, and in a dialog it is an answer.
"""

from typing import Literal

from msgspec.structs import asdict, replace

from fm_deliver.control import put_back
from fm_deliver.control.grip import DRAWN_SECONDS, Grip, obstacle
from fm_deliver.control.turn_log import TurnLog
from fm_deliver.delivery.endpoint import Endpoint, Look
from fm_deliver.delivery.journal import Journal
from fm_deliver.model.errors import Error, NotNowError
from fm_deliver.model.harness import Harness
from fm_deliver.model.pattern import Pattern
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import Interruption, QueueFate, Result
from fm_deliver.screen.grid import Grid

_QUEUE = {
    "none": "",
    "sent": "The agent went on to its queued messages.",
    "returned": "Its queued messages are back in the composer, unsent: send or clear them there.",
    "kept": "Its queued messages are unanswered, and go to the model with the next message.",
    "unknown": "What became of its queued messages was not seen: look with `fm-deliver peek`.",
}
_PROMPT = {
    "none": "",
    "cleared": "The agent put the prompt back unanswered, and it was cleared from the composer.",
    "left": "Text that may be the prompt came into the composer, and was left there.",
}


def interrupt(endpoint: Endpoint, journal: Journal, *, timeout: float) -> Interruption:
    grip = Grip(endpoint, timeout)
    turn = Interrupter(grip, journal)
    result = grip.hold(journal.database.state, turn.end)
    return Interruption(**asdict(result), queue=turn.queue, prompt=turn.prompt)


def refusal_to_interrupt(harness: Harness, look: Look) -> Error | None:
    """For an agent that is in a turn."""
    if not harness.interrupt.keys:
        detail = f"No interrupt key is known for {harness.name}. Set `interrupt.keys` for it."
        return Error(Reason.UNSUPPORTED, detail)
    composer = look.reading.composer
    if composer == "unknown" or (composer == "pending" and not harness.interrupt.spares_draft):
        return obstacle(look)
    return None


def has_queue(harness: Harness, reading: Reading) -> bool:
    return _count(harness.interrupt.queued or harness.proof.queued, reading) > 0


def _count(pattern: Pattern | None, reading: Reading) -> int:
    return len(pattern.compiled.findall("\n".join(reading.layout.history))) if pattern else 0


class Interrupter:
    """One interrupt. The caller holds the pane."""

    def __init__(self, grip: Grip, journal: Journal) -> None:
        self._grip, self._state = grip, journal.database.state
        self.queue: QueueFate = "none"
        self.prompt: Literal["none", "cleared", "left"] = "none"

    def end(self) -> Result:
        grip = self._grip
        log = TurnLog(grip.endpoint, grip.seen, self._state)
        if not self._finds_a_turn(log):
            return grip.result("done", Reason.ALREADY_IDLE, "No turn ran, so nothing was pressed.")
        harness, before = grip.harness, grip.seen.reading
        if refusal := refusal_to_interrupt(harness, grip.seen):
            raise refusal
        self._press(harness)
        if has_queue(harness, before):
            self.queue = "unknown"
        if not grip.watch(lambda look: self._end(before, look.reading, log), steady=DRAWN_SECONDS):
            raise Error(Reason.NO_EFFECT, "The turn was not seen to end.")
        if self.queue != "none":
            self.queue = _fate(harness, before, grip.seen.reading)
        elif before.composer == "empty" and grip.seen.reading.composer == "pending":
            self._clear_prompt(harness, before, log.prompt)
        grip.in_doubt = False
        detail = " ".join(
            filter(None, ("The turn ended.", _QUEUE[self.queue], _PROMPT[self.prompt]))
        )
        ended = grip.result("done", Reason.TURN_ENDED, detail)
        return (
            replace(ended, source="log") if log.is_closed() and ended.activity == "idle" else ended
        )

    def _finds_a_turn(self, log: TurnLog) -> bool:
        """Whether the latest look is at a running turn. Raises if that can't be told."""
        grip, first = self._grip, self._grip.seen.reading

        def may_hide_turn(now: Reading) -> bool:
            return now.composer == "pending" and grip.harness.interrupt.draft_hides_turn

        def shows_turn(look: Look) -> bool:
            now = look.reading
            if now.activity == "busy" or not may_hide_turn(now):
                return now.activity == "busy" and now.composer != "unknown"
            # The log stays open when a prompt is put back, but that prompt leaves the screen.
            on_screen = log.prompt is None or put_back.is_last_sent(log.prompt, now, grip.harness)
            return log.is_open() and (on_screen or now.layout.history != first.layout.history)

        if grip.expect(shows_turn):
            return True
        now = grip.seen.reading
        if now.composer == "unknown":
            raise obstacle(grip.seen)
        if may_hide_turn(now) and not log.is_closed():
            detail = "A draft hides whether a turn is running. Try again once it has gone."
            raise NotNowError(Reason.DRAFT, detail)
        return False

    def _press(self, harness: Harness) -> None:
        grip, again = self._grip, harness.interrupt.again

        def asks_again(look: Look) -> bool:
            return bool(again and again.search("\n".join(Grid(look.capture).rows)))

        armed = asks_again(grip.seen)
        grip.press(harness.interrupt.keys)
        if again is None or armed:
            return
        grip.watch(lambda look: asks_again(look) or look.reading.activity in ("idle", "gone"))
        now = grip.seen.reading
        if now.activity == "busy" and now.composer != "unknown" and asks_again(grip.seen):
            grip.press(harness.interrupt.keys)

    def _end(self, before: Reading, now: Reading, log: TurnLog) -> tuple[object, ...] | None:
        """Once the turn is over, the parts of the screen that have yet to come to rest."""
        if now.activity == "gone":
            return ("gone",)
        harness = self._grip.harness
        notice, queued = harness.interrupt.notice, harness.interrupt.queued or harness.proof.queued
        recorded = log.has_ended() or _count(notice, now) > _count(notice, before)
        went_idle = before.activity == "busy" and now.activity == "idle"
        # A queued message starts the next turn, with no idle frame between the two.
        goes_on = self.queue != "none" and harness.interrupt.queue == "sent"
        moved_on = goes_on and (recorded or _count(queued, now) < _count(queued, before))
        if went_idle or moved_on or (recorded and now.activity == "idle"):
            return (now.text, has_queue(harness, now))
        return None

    def _clear_prompt(self, harness: Harness, before: Reading, logged: str | None) -> None:
        grip = self._grip
        self.prompt = "left"
        if not harness.interrupt.puts_prompt_back:
            return
        if count := put_back.backspaces(before, grip.seen.reading, harness, logged):
            grip.press(["Backspace"] * count)
            if not grip.watch(lambda look: look.reading.composer == "empty"):
                cause = "The turn ended, but the prompt that came back was not seen to clear."
                raise Error(Reason.NO_EFFECT, cause)
            self.prompt = "cleared"


def _fate(harness: Harness, before: Reading, now: Reading) -> QueueFate:
    """What the agent is known to do with its queue, if the screen bears that out."""
    grew = len(now.text or "") > len(before.text or "")
    if grew and not has_queue(harness, now):
        return "returned"
    usual = harness.interrupt.queue
    if usual == "sent" and (now.activity != "idle" or not has_queue(harness, now)):
        return "unknown" if now.activity == "gone" else "sent"
    kept = usual == "kept" or has_queue(harness, now)
    return "kept" if kept and now.activity == "idle" else "unknown"
