"""Ending a turn, and proving it.

The key is pressed once, on a fresh look at a running turn whose composer has the keyboard: in an
idle agent it opens menus or quits, and in a dialog it is an answer.
"""

from typing import Literal

from msgspec.structs import asdict

from fm_deliver.control import put_back
from fm_deliver.control.grip import DRAWN_SECONDS, Grip, obstacle
from fm_deliver.control.turn_log import TurnLog
from fm_deliver.delivery.endpoint import Endpoint, Look
from fm_deliver.delivery.journal import Journal
from fm_deliver.model.errors import Error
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
    return _count(harness.proof.queued, reading) > 0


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
        if not grip.expect(lambda look: self._is_in_turn(look.reading, log)):
            if grip.seen.reading.composer == "unknown":
                raise obstacle(grip.seen)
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
        return grip.result("done", Reason.TURN_ENDED, detail)

    def _is_in_turn(self, reading: Reading, log: TurnLog) -> bool:
        if reading.composer == "unknown":
            return False
        if reading.activity == "busy":
            return True
        hidden = reading.composer == "pending" and self._grip.harness.interrupt.draft_hides_turn
        return hidden and log.runs_behind(reading, self._grip.harness)

    def _press(self, harness: Harness) -> None:
        grip, again = self._grip, harness.interrupt.again

        def asks_again(look: Look) -> bool:
            return bool(again and any(map(again.search, Grid(look.capture).rows)))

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
        notice, queued = harness.interrupt.notice, harness.proof.queued
        recorded = log.has_ended() or _count(notice, now) > _count(notice, before)
        went_idle = before.activity == "busy" and now.activity == "idle"
        # A queued message starts the next turn, with no idle frame between the two.
        moved_on = (
            _count(queued, now) < _count(queued, before) and harness.interrupt.queue == "sent"
        )
        if went_idle or (self.queue != "none" and (recorded or moved_on)):
            return (now.text, has_queue(harness, now))
        return (now.text,) if recorded and now.activity == "idle" else None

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
