"""Ending a turn, and proving it.

The key is pressed only on a fresh look at a running turn whose composer has the keyboard: in an
idle agent it opens menus or quits, and in a dialog it is an answer. It is pressed once, unless the
agent is one that asks for a second press.
"""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from msgspec.structs import asdict, replace

from fm_deliver import sending
from fm_deliver.control.pressing import DRAWN_SECONDS, Grip, obstacle
from fm_deliver.delivery.echo import Echo, Pasted, squeeze
from fm_deliver.delivery.message import payload_for
from fm_deliver.journal.messages import id_conflict
from fm_deliver.model.errors import Error, NotNowError
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import Request, first_message
from fm_deliver.model.result import Interruption, QueueFate, Result
from fm_deliver.model.rules import Pattern
from fm_deliver.model.session_log import LogEvent
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.locks import going_ahead, present
from fm_deliver.places.waiting import heeding_signals
from fm_deliver.screen.graphemes import graphemes
from fm_deliver.screen.grid import Grid
from fm_deliver.turns.tracker import Tracker, is_running

_QUEUE = {
    "none": "",
    "sent": "The agent went on to its queued messages.",
    "returned": "Its queued messages are back in the input box, unsent: send or clear them there.",
    "kept": "Its queued messages are unanswered, and go to the model with the next message.",
    "unknown": (
        "It is not known what happened to its queued messages. Look with `fm-deliver peek TARGET`."
    ),
}
_PROMPT = {
    "none": "",
    "cleared": "The agent put the prompt back unanswered, and it was cleared from the input box.",
    "left": "Text that may be the prompt came into the input box, and was left there.",
}
_TIME_STAMP = re.compile(r"  \d?\d:\d\d(?: [AP]M)?\W*$")
# A row that is only a border, or a scrollbar at the end of a row.
_DRAWING = re.compile(r"^[\s\u2500-\u259f]+$|  [\u2500-\u259f]\s*$")
# A space at either end of a prompt shows in neither the screen nor the log.
_OUTER_SPACES = 2
_MOST_PRESSES, _FORGOTTEN_SECONDS = 4, 3


def interrupt(
    endpoint: Endpoint,
    timeout: float | None = None,
    message: str | bytes | None = None,
    id: str | None = None,
) -> Interruption:
    request = first_message(message, id)
    if request is None:
        return _end_turn(endpoint, timeout)
    endpoint.check_takes_messages()
    with heeding_signals(), present(endpoint.setup.state, going_ahead(endpoint.key)):
        earlier = endpoint.journal.find(request.id)
        if earlier and not (earlier.is_of(request) and earlier.pane == endpoint.key):
            raise id_conflict(request.id, "another message")
        if earlier and (earlier.final or earlier.receipt.outcome == "unconfirmed"):
            detail = "The turn was ended earlier."
            ended = Interruption(
                outcome="done", reason=Reason.TURN_ENDED, target=endpoint.target, detail=detail
            )
        else:
            _check_message_could_follow(endpoint, request)
            ended = _end_turn(endpoint, timeout)
        if not ended.ok:
            return replace(ended, detail=f"{ended.detail} The message was not sent.")
        receipt = sending.send.deliver(endpoint, request)
    detail = f"{ended.detail} The message was {receipt.outcome}."
    if receipt.outcome in ("failed", "deferred", "unconfirmed"):
        detail = f"{ended.detail} The message: {receipt.detail}"
        ended = replace(ended, outcome=receipt.outcome, reason=receipt.reason)
    return replace(ended, receipt=receipt, detail=detail)


def _end_turn(endpoint: Endpoint, timeout: float | None) -> Interruption:
    grip = Grip(endpoint, timeout)
    turn = Interrupter(grip)
    result = grip.hold(turn.end)
    return Interruption(**asdict(result), queue=turn.queue, prompt=turn.prompt)


def erase_put_back(endpoint: Endpoint, prompt: str) -> None:
    """Empty the composer of an idle agent, if it holds exactly this prompt."""
    grip = Grip(endpoint, None)

    def presses(look: Look) -> int:
        now = look.reading
        if now.activity != "idle" or not grip.harness.interrupt.puts_prompt_back:
            return 0
        return _backspaces_for(prompt, now, grip.harness) if _is_erasable(now) else 0

    def erase() -> Result:
        if presses(grip.seen) and grip.expect(presses):
            grip.press(["Backspace"] * presses(grip.seen))
            grip.watch(lambda look: look.reading.composer == "empty")
        return grip.result("done", Reason.ALREADY_IDLE, "")

    grip.hold(erase)


def _check_message_could_follow(endpoint: Endpoint, request: Request) -> None:
    look = endpoint.look()
    if name := look.reading.harness:
        payload_for(request.text, endpoint.registry.harness(name), command=False)
    if look.reading.composer == "pending" and not endpoint.journal.left_in(endpoint.key):
        raise obstacle(look)


def refusal_to_interrupt(harness: Harness, look: Look) -> Error | None:
    """For an agent that is in a turn."""
    if not harness.interrupt.keys:
        detail = f"No interrupt key is known for {harness.name}. Set `interrupt.keys` for it."
        return Error(Reason.UNSUPPORTED, detail)
    composer = look.reading.composer
    if look.reading.reason is Reason.BUSY:  # It draws no input box during a turn.
        return None
    if composer == "unknown" or (composer == "pending" and not harness.interrupt.spares_draft):
        return obstacle(look)
    return None


def has_queue(harness: Harness, reading: Reading) -> bool:
    return _count(harness.interrupt.queued or harness.proof.queued, reading) > 0


def _count(pattern: Pattern | None, reading: Reading) -> int:
    return len(pattern.compiled.findall("\n".join(reading.layout.history))) if pattern else 0


class Interrupter:
    """One interrupt. The caller holds the pane."""

    def __init__(self, grip: Grip) -> None:
        self._grip = grip
        self.queue: QueueFate = "none"
        self.prompt: Literal["none", "cleared", "left"] = "none"

    def end(self) -> Result:
        grip = self._grip
        log = Tracker(grip.endpoint)
        log.note(grip.seen)
        latest = log.last
        if not self._finds_a_turn(log):
            return grip.result(
                "done", Reason.ALREADY_IDLE, "The agent was not working, so nothing was pressed."
            )
        harness, before = grip.harness, grip.seen.reading
        if refusal := refusal_to_interrupt(harness, grip.seen):
            raise refusal
        self._press(harness)
        if has_queue(harness, before):
            self.queue = "unknown"
        if not grip.watch(lambda look: self._end(before, look, log), steady=DRAWN_SECONDS):
            raise Error(Reason.NO_EFFECT, "The agent may still be working.")
        if self.queue != "none":
            self.queue = _fate(harness, before, grip.seen.reading)
        elif before.composer == "empty" and grip.seen.reading.composer == "pending":
            logged = _unanswered([latest, *log.news])
            if logged and harness.interrupt.puts_prompt_back:
                sending.holds.note_withdrawn(grip.endpoint.journal, grip.endpoint.key, logged)
            self._clear_prompt(harness, before, logged)
        grip.in_doubt = False
        detail = " ".join(
            filter(None, ("The turn ended.", _QUEUE[self.queue], _PROMPT[self.prompt]))
        )
        ended = grip.result("done", Reason.TURN_ENDED, detail)
        return (
            replace(ended, source="log") if _is_closed(log) and ended.activity == "idle" else ended
        )

    def _finds_a_turn(self, log: Tracker) -> bool:
        """Whether the latest look is at a running turn. Raises if that can't be told."""
        grip, first = self._grip, self._grip.seen.reading

        def may_hide_turn(now: Reading) -> bool:
            return now.composer == "pending" and grip.harness.interrupt.draft_hides_turn

        def shows_turn(look: Look) -> bool:
            now = log.note(look) if grip.harness.activity.mark_scrolls_away else look.reading
            if now.activity == "busy" or not may_hide_turn(now):
                return _takes_keys_in_a_turn(now)
            # The log stays open when a prompt is put back, but that prompt leaves the screen.
            prompt = _unanswered([log.last])
            on_screen = prompt is None or is_last_sent(prompt, now, grip.harness)
            return is_running(log.last) and (
                on_screen or now.layout.history != first.layout.history
            )

        if grip.expect(shows_turn) and self._outlasts_a_first_press():
            return True
        now = grip.seen.reading
        if now.composer == "unknown":
            raise obstacle(grip.seen)
        if may_hide_turn(now) and not _is_closed(log):
            detail = (
                "A draft in the input box hides whether the agent is working. Try again once it "
                "is sent or cleared."
            )
            raise NotNowError(Reason.DRAFT, detail)
        return False

    def _outlasts_a_first_press(self) -> bool:
        """Whether the turn still runs, once our press could no longer be somebody's second."""
        grip = self._grip
        if not grip.harness.interrupt.quits_within_ms:
            return True
        lasting = grip.harness.interrupt.quits_within_ms / 1000
        safe_at = grip.seen.time + lasting

        def is_decided(look: Look) -> bool:
            if _takes_keys_in_a_turn(look.reading):
                return look.time >= safe_at
            return look.reading.reason is not Reason.NO_COMPOSER

        if not grip.watch(is_decided):
            detail = f"This agent is only interrupted once a turn has shown for {lasting:g} s."
            raise NotNowError(Reason.TIMED_OUT, f"{detail} Try again with more time.")
        return _takes_keys_in_a_turn(grip.seen.reading)

    def _press(self, harness: Harness) -> None:
        unread = self._grip.seen.reading.reason is Reason.BUSY
        if unread and harness.interrupt.keys == ("C-c",) and self._grip.signal_for_ctrl_c():
            return
        if harness.interrupt.again is None:
            self._grip.press(harness.interrupt.keys)
            return
        for _ in range(_MOST_PRESSES):
            if not self._needs_another(harness.interrupt.keys, harness.interrupt.again):
                return

    def _needs_another(self, keys: Sequence[str], again: Pattern) -> bool:
        """Press, and see the agent ask for a second press or go on as if it had forgotten one.

        A timer left from a press some seconds ago can wipe its count between two of ours.
        """
        grip = self._grip

        def asks_again(look: Look) -> bool:
            return bool(again.search("\n".join(Grid(look.capture).rows)))

        def verdict(look: Look) -> Literal["over", "press"] | None:
            now = look.reading
            if now.activity in ("idle", "gone", "blocked"):
                return "over"
            due = look.time >= forgotten_at or (asks_again(look) and not was_asked)
            return "press" if due and now.activity == "busy" and now.composer != "unknown" else None

        was_asked, forgotten_at = asks_again(grip.seen), grip.seen.time + _FORGOTTEN_SECONDS
        grip.press(keys)
        return grip.watch(verdict) == "press"

    def _end(self, before: Reading, look: Look, log: Tracker) -> tuple[object, ...] | None:
        """Once the turn is over, the parts of the screen that have yet to come to rest."""
        now = look.reading
        log.note(look)
        if now.activity == "gone":
            return ("gone",)
        harness = self._grip.harness
        notice, queued = harness.interrupt.notice, harness.interrupt.queued or harness.proof.queued
        recorded = log.has_logged_an_end() or _count(notice, now) > _count(notice, before)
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
        if count := backspaces(before, grip.seen.reading, harness, logged):
            grip.press(["Backspace"] * count)
            if not grip.watch(lambda look: look.reading.composer == "empty"):
                cause = (
                    "The turn ended, but the agent put the prompt back in the input box, and it "
                    "may still be there."
                )
                raise Error(Reason.NO_EFFECT, cause)
            self.prompt = "cleared"


def _takes_keys_in_a_turn(now: Reading) -> bool:
    return now.activity == "busy" and (now.composer != "unknown" or now.reason is Reason.BUSY)


def _is_closed(log: Tracker) -> bool:
    return log.last is not None and not is_running(log.last)


def _unanswered(events: list[LogEvent | None]) -> str | None:
    """The message of the turn that these begin in, if the agent has written nothing in reply."""
    said = [event for event in takewhile(lambda e: not e or is_running(e), events) if event]
    return said[-1].text if said and said[-1].kind == "message" else None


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


def backspaces(before: Reading, now: Reading, harness: Harness, logged: str | None) -> int:
    """How many presses erase the prompt, or 0 if the text may be anything else.

    `before` is the screen at the interrupt, and `logged` the turn's message in the agent's log.
    """
    if not (before.composer == "empty" and _is_erasable(now)):
        return 0
    text = now.text or ""
    if logged and (count := _backspaces_for(logged, now, harness)):
        return count
    if not now.layout.clipped and squeeze(text) and squeeze(text) == _last_prompt(before, harness):
        return len(graphemes(text)) + _OUTER_SPACES
    return 0


def _is_erasable(now: Reading) -> bool:
    plain = now.composer == "pending" and now.reason is not Reason.SHELL_MODE
    return plain and now.layout.cursor_at_end is not False


def _backspaces_for(prompt: str, now: Reading, harness: Harness) -> int:
    pasted, text = Pasted(prompt, harness.paste), now.text or ""
    whole = pasted.compare(text, clipped=now.layout.clipped) is Echo.WHOLE
    return pasted.backspaces(text) + _OUTER_SPACES if whole else 0


def is_last_sent(prompt: str, reading: Reading, harness: Harness) -> bool:
    shown = _last_prompt(reading, harness)
    return bool(shown) and squeeze(prompt).startswith(shown)


def _last_prompt(reading: Reading, harness: Harness) -> str:
    """The first paragraph of the lowest message on screen, squeezed."""
    rows = [_TIME_STAMP.sub("", _DRAWING.sub("", row)) for row in reading.layout.history]
    for index in reversed(range(len(rows))):
        if start := harness.proof.sent.match(rows[index]):
            rest = takewhile(str.strip, rows[index + 1 :])
            return squeeze("".join([rows[index][start.end() :], *rest]))
    return ""
