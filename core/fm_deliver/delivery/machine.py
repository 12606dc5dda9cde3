"""One delivery, without I/O: readings and the time go in, writes and a verdict come out.

`decide` only proposes a write. The driver journals it, performs it and calls `wrote`; if it could
not, it just brings another reading. `transitions.py` says which step follows which sight.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from fm_deliver.delivery import proof
from fm_deliver.delivery.erasure import emptying, in_key_mode
from fm_deliver.delivery.exactness import Ending, Endings, endings
from fm_deliver.delivery.message import pieces_of
from fm_deliver.delivery.progress import Progress, Signs, Verdict, Write
from fm_deliver.delivery.sight import PROBE, Outgoing
from fm_deliver.delivery.transitions import LEFT, Phase, Sight, Step, rule_for
from fm_deliver.model.harness import Harness
from fm_deliver.model.keys import parse_key
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import Terms

STEADY_SECONDS = 1.0
_LEAST_RECOVERY_SECONDS = 3 * STEADY_SECONDS
_MOST_PRESSES = 2
_SECONDS_PER_KEY = 0.005
"""An agent may draw after each Backspace of a long erasure."""
_MOST_EXTRA_SECONDS = 300
_MOST_BACKSPACES = 20_000
_NO_SIGNS = Signs()
_HOPELESS = {
    *(Reason.AGENT_GONE, Reason.NO_AGENT, Reason.PANE_REPLACED),
    *(Reason.COMMAND_REJECTED, Reason.HOOK_REFUSED),
}
_AFTER_AN_ERASURE = {Phase.HEARD, Phase.WITHDRAWING, Phase.RESPONSIVE, Phase.UNRESPONSIVE}
_HELD_FOR_A_TYPIST = {
    Step.PASTE,
    Step.PASS_DRAFT,
    Step.ERASE_KNOCK,
    Step.SUBMIT,
    Step.RESUBMIT,
    Step.WITHDRAW,
    Step.PROBE,
    Step.MOVE_QUEUE,
    Step.DISCARD,
}


class Machine:
    def __init__(
        self,
        text: str,
        terms: Terms,
        harnesses: Mapping[str, Harness],
        now: float,
        left: tuple[str, Progress] | None = None,
    ) -> None:
        """`left` is the harness and the progress of an earlier sender, to recover from."""
        self.progress = Progress()
        self._text, self._terms, self._harnesses = text, terms, harnesses
        self._outgoing: Outgoing | None = None
        self._deadline = now + terms.wait
        self._seen: tuple[Sight, str | None] | None = None
        self._seen_since = self._started = now
        self._withdrawn_for = Reason.NOT_SUBMITTED
        self.waited_for: Reason | None = None
        self._abandoned_for: Reason | None = None
        self._command_seen: float | None = None
        self._passed_draft = False
        self._endings: Endings | None = None
        """Before the paste. None if the history can't show what went in."""
        if left:
            harness, progress = left
            self._outgoing = Outgoing(text, harnesses[harness], terms)
            self.progress = replace(progress, phase=progress.recovery_phase)

    def decide(
        self, reading: Reading, now: float, signs: Signs = _NO_SIGNS
    ) -> Write | Verdict | None:
        """None means look again. Raises `InputError`, before any write, for unsendable text."""
        if self.progress.phase is Phase.WAITING:
            self._meet(reading.harness)
        if self._abandoned_for and self.progress.phase is Phase.WAITING:
            return _refusal(self._abandoned_for)
        if self._outgoing is None:
            gone = reading.activity == "gone"
            return _refusal(reading.reason) if gone or now >= self._deadline else None
        if self.progress.by_channel:  # Only the log can tell, and the driver reads that.
            over = self._abandoned_for or reading.activity == "gone" or now >= self._deadline
            return Verdict("unconfirmed", Reason.NO_PROOF) if over else None
        self._outgoing.signs = replace(signs, way_past=None) if self._passed_draft else signs
        sight = self._outgoing.sight(reading, self.progress)
        step = self._step(sight, reading, now)
        if self._abandoned_for:
            step = self._instead_of(step, sight)
        quitting = self.progress.phase is Phase.WAITING and self._may_be_quitting(reading, now)
        if quitting and step is Step.PASTE:
            return None if now < self._deadline else _refusal(Reason.DRAFT)
        heard_before = self.progress.phase is Phase.HEARD and step is Step.PASTE
        if heard_before and (signs.typing or now - self._seen_since >= STEADY_SECONDS):
            step = Step.START_OVER  # That the agent was reading a while ago shows nothing.
        if signs.typing and step in _HELD_FOR_A_TYPIST:
            # Their last key may not have been drawn yet.
            if now < self._deadline:
                return None
            if self.progress.phase is Phase.WAITING:
                return _refusal(Reason.TYPING)
        action = self._take(step, self._outgoing, sight, reading, now)
        if isinstance(action, Write) and self._outgoing.is_draft_back(self.progress):
            if self.progress.refused:
                return _refusal(Reason.HOOK_REFUSED)
            return Verdict("unconfirmed", Reason.NO_PROOF) if now >= self._deadline else None
        if isinstance(action, Write) and action.then.phase in _AFTER_AN_ERASURE:
            return replace(action, keys=in_key_mode(action.keys, reading, self._outgoing.harness))
        return action

    def abandon(self, reason: Reason, now: float, *, in_haste: bool) -> None:
        """From now on our text is taken back, and never submitted."""
        if self._abandoned_for is None:
            self._abandoned_for = reason
        if in_haste and self._terms.timeout > _LEAST_RECOVERY_SECONDS:
            self._terms = replace(self._terms, timeout=_LEAST_RECOVERY_SECONDS)
            self._deadline = min(self._deadline, now + _LEAST_RECOVERY_SECONDS)

    def ending(self, reading: Reading) -> Ending:
        """How the message that has just been proven ends in the history."""
        if self._outgoing is None or self._endings is None or not self.progress.presses:
            return Ending.UNSEEN
        return endings(self._text, reading, self._outgoing.harness).since(self._endings)

    def refusal(self, reading: Reading) -> str:
        """The words of the latest refusal by a hook that the screen shows."""
        return "".join(self._outgoing.refusals(reading)[-1:]) if self._outgoing else ""

    def wrote(self, write: Write, now: float) -> None:
        pasted_again = self.progress.phase is Phase.COVERED and write.pieces
        if write.then.phase is Phase.WAITING:  # The stash key.
            self._passed_draft, self.waited_for = True, Reason.DRAFT
            self._deadline = max(self._deadline, now + self._terms.timeout)
        elif not (pasted_again or write.then.phase is Phase.HEARD):
            self._deadline = now + self._terms.timeout
            self._deadline += min(len(write.keys) * _SECONDS_PER_KEY, _MOST_EXTRA_SECONDS)
        if write.then.phase is Phase.SUBMITTED and self._outgoing:
            extra = len(self._text) * self._outgoing.harness.submit.ms_per_char / 1000
            self._deadline += min(extra, _MOST_EXTRA_SECONDS)
        self.progress = write.then
        self._seen = None

    def wrote_a_part(self, write: Write, now: float) -> None:
        self.wrote(replace(write, then=replace(write.then, phase=Phase.CUT_SHORT)), now)

    def was_turned_down(self) -> None:
        """The channel has surely not taken the message."""
        self._abandoned_for = Reason.DRAFT

    def overdue(self, now: float) -> bool:
        return now >= self._deadline + STEADY_SECONDS

    def _may_be_quitting(self, reading: Reading, now: float) -> bool:
        """After its exit command, an agent may take text for a moment and never act on it."""
        if reading.composer == "pending":
            is_command = (reading.text or "").lstrip().startswith("/")
            self._command_seen = now if is_command else None
        return self._command_seen is not None and now - self._command_seen < STEADY_SECONDS

    def _instead_of(self, step: Step, sight: Sight) -> Step:
        unpressed = not self.progress.presses and self.progress.phase in (
            Phase.PASTED,
            Phase.LEFT_PASTED,
        )
        if step in (Step.SUBMIT, Step.RESUBMIT) or (unpressed and sight is Sight.OURS_BUT_BUSY):
            return Step.WITHDRAW
        return Step.START_OVER if step is Step.PASTE else step

    def _meet(self, harness: str | None) -> None:
        if harness is None:
            self._outgoing = None
        elif self._outgoing is None or self._outgoing.harness.name != harness:
            self._outgoing = Outgoing(self._text, self._harnesses[harness], self._terms)

    def _step(self, sight: Sight, reading: Reading, now: float) -> Step:
        if (sight, reading.text) != self._seen:
            self._seen, self._seen_since = (sight, reading.text), now
        rule = rule_for(self.progress.phase, sight)
        if rule.now is not Step.WAIT:
            return rule.now
        steady = now - self._seen_since >= STEADY_SECONDS
        if self.progress.phase in LEFT and rule.steady not in (Step.WAIT, Step.GIVE_UP):
            if steady:
                return rule.steady
            # Senders that never wait would otherwise never clear what one of them left.
            self._deadline = max(self._deadline, self._started + _LEAST_RECOVERY_SECONDS)
        impatient = self._terms.when_busy == "refuse" and sight is Sight.EMPTY_BUT_BUSY
        if now >= self._deadline or (impatient and self.progress.phase is Phase.WAITING):
            return rule.late
        return rule.steady if steady else Step.WAIT

    def _take(
        self, step: Step, outgoing: Outgoing, sight: Sight, reading: Reading, now: float
    ) -> Write | Verdict | None:
        progress, gone = self.progress, reading.activity == "gone"
        match step:
            case Step.WAIT:
                if progress.phase is Phase.WAITING and reading.reason is not Reason.NO_COMPOSER:
                    self.waited_for = self._hindrance(sight, reading)
                return None
            case Step.NOTE_COVER:
                self.progress = replace(progress, phase=Phase.COVERED)
                return None
            case Step.PASTE:
                return self._paste(outgoing, reading)
            case Step.PASS_DRAFT:
                return _pass_draft(outgoing)
            case Step.ERASE_KNOCK:
                keys = tuple(map(parse_key, outgoing.harness.paste.knock_erasure))
                heard = replace(progress, phase=Phase.HEARD)
                return Write(then=heard, keys=keys, plainer_keys=("Backspace",))
            case Step.START_OVER:
                self.progress = Progress()
                self._deadline = max(self._started + self._terms.wait, now)
                return None
            case Step.NOTE_REFUSAL:
                self.progress = replace(progress, phase=Phase.REFUSED, refused=True)
                self._deadline = max(self._deadline, now + _LEAST_RECOVERY_SECONDS)
                self._seen = None
                return None
            case Step.MOVE_QUEUE:
                return self._nudge(outgoing.harness.submit.stalled_queue_key)
            case Step.DISCARD:
                return self._nudge(outgoing.discard_key(reading))
            case Step.CLEAR_PROMPT:
                return Write(then=replace(progress, phase=Phase.PROMPT_CLEARED), keys=("C-u",))
            case Step.RESUBMIT if progress.refused:
                return self._withdraw(outgoing, reading, Reason.HOOK_REFUSED)
            case Step.RESUBMIT if progress.presses >= _MOST_PRESSES:
                return self._withdraw(outgoing, reading, Reason.NOT_SUBMITTED)
            case Step.SUBMIT | Step.RESUBMIT:
                return self._submit(outgoing, reading, now)
            case Step.WITHDRAW_IF_UNPRESSED if progress.may_be_submitted:
                return Verdict("unconfirmed", self._doubt(sight, reading))
            case Step.WITHDRAW if progress.phase is Phase.CUT_SHORT and sight is not Sight.MIXED:
                return self._withdraw(outgoing, reading, Reason.WRITE_REFUSED)
            case Step.WITHDRAW | Step.WITHDRAW_IF_UNPRESSED:
                return self._withdraw(outgoing, reading, self._hindrance(sight, reading))
            case Step.MOVE_BACK:
                return Write(then=replace(progress, phase=Phase.MOVED_BACK), keys=outgoing.way_back)
            case Step.REJECT if outgoing.holds_exactly_ours(reading):
                return self._withdraw(outgoing, reading, Reason.COMMAND_REJECTED)
            case Step.REFUSE if progress.phase is Phase.REFUSED and sight is Sight.FOREIGN:
                if outgoing.holds_exactly_ours(reading):
                    return self._withdraw(outgoing, reading, Reason.HOOK_REFUSED)
                return _refusal(Reason.HOOK_REFUSED)
            case Step.REJECT:
                return _refusal(Reason.COMMAND_REJECTED) if reading.composer == "empty" else None
            case Step.PROBE:
                probing = replace(progress, phase=Phase.PROBING, probed=True)
                return Write(then=probing, pieces=(PROBE,))
            case Step.ERASE_SEEN_PROBE:
                count = outgoing.probes_in(reading)
                keys = backspaces = ("Backspace",) * count
                if reading.text == PROBE:
                    keys = tuple(map(parse_key, outgoing.harness.paste.knock_erasure))
                elif reading.text == PROBE * count:
                    keys = emptying(count, reading, outgoing.harness)
                responsive = replace(progress, phase=Phase.RESPONSIVE)
                return Write(then=responsive, keys=keys, plainer_keys=backspaces)
            case Step.ERASE_UNSEEN_PROBE:
                return Write(then=replace(progress, phase=Phase.UNRESPONSIVE), keys=("Backspace",))
            case Step.SUCCEED:
                return self._success(outgoing, reading)
            case Step.REFUSE_IF_UNPRESSED if progress.may_be_submitted and sight is Sight.EMPTY:
                self.progress = replace(progress, phase=Phase.LEFT_SUBMITTED)
                return None
            case Step.REFUSE_IF_UNPRESSED if not progress.may_be_submitted and gone:
                if "\n" in outgoing.pasted.payload and not (
                    progress.knocking or progress.withdrawn
                ):
                    return Verdict("unconfirmed", reading.reason)  # Its shell may have read some.
                return _refusal(reading.reason)
            case Step.REFUSE_IF_UNPRESSED if progress.refused:
                return _refusal(Reason.HOOK_REFUSED)
            case Step.REFUSE_IF_UNPRESSED if progress.knocking:
                return _refusal(Reason.NOT_SUBMITTED)
            case Step.REFUSE_IF_UNPRESSED if not progress.may_be_submitted:
                # A person may have submitted what we left.
                now_shown = outgoing.evidence.measure(reading)
                if proof.may_have_scrolled_by(progress.baseline, now_shown):
                    return Verdict("unconfirmed", Reason.NO_PROOF)
                return _refusal(Reason.NOT_SUBMITTED)
            case Step.REFUSE if self.waited_for and self._may_be_repainting(reading, now):
                return _refusal(self.waited_for)
            case Step.REFUSE:
                return _refusal(self._hindrance(sight, reading))
            case Step.GIVE_UP | Step.REFUSE_IF_UNPRESSED:
                return Verdict("unconfirmed", self._doubt(sight, reading))

    def _may_be_repainting(self, reading: Reading, now: float) -> bool:
        """An agent that redraws its whole screen shows no composer for a moment."""
        return reading.reason is Reason.NO_COMPOSER and now - self._seen_since < STEADY_SECONDS

    def _paste(self, outgoing: Outgoing, reading: Reading) -> Write:
        heard = self.progress.phase is Phase.HEARD
        if not heard and ("\n" in outgoing.pasted.payload or self.waited_for is Reason.DRAFT):
            knocked = Progress(phase=Phase.KNOCKED, knocking=True, probed=True)
            return Write(then=knocked, pieces=(PROBE,))
        idle = reading.activity == "idle"
        pieces = pieces_of(outgoing.pasted.payload, outgoing.harness, idle=idle)
        self._endings = endings(self._text, reading, outgoing.harness)
        pasted = Progress(
            phase=Phase.PASTED,
            hooked=outgoing.signs.hooked,
            baseline=outgoing.evidence.measure(reading),
            refusals=len(outgoing.refusals(reading)),
        )
        return Write(then=pasted, pieces=pieces)

    def _nudge(self, key: str | None) -> Write:
        return Write(then=replace(self.progress, nudged=True), keys=(parse_key(str(key)),))

    def _submit(self, outgoing: Outgoing, reading: Reading, now: float) -> Write | None:
        rules = outgoing.harness.submit
        # The agent counts the gap from when it read the paste, which only the echo bounds.
        if now - self._seen_since < rules.least_gap_ms / 1000:
            return None
        if reading.layout.clipped:
            self._endings = None  # A person's key may be in the rows that are out of sight.
        idle = reading.activity == "idle"
        baseline = self.progress.baseline
        if not self._terms.command:  # Its popup can stand among the history.
            baseline = proof.at_submit(baseline, outgoing.evidence.measure(reading))
        submitted = replace(
            self.progress,
            phase=Phase.SUBMITTED,
            presses=self.progress.presses + 1,
            withdrawn=False,
            over_stash=outgoing.signs.stashed,
            forced=not idle and not outgoing.safe_mid_turn,
            baseline=replace(baseline, idle=baseline.idle and idle),
        )
        return Write(then=submitted, keys=(parse_key(outgoing.submit_key(reading, self.progress)),))

    def _withdraw(self, outgoing: Outgoing, reading: Reading, reason: Reason) -> Write:
        self._withdrawn_for = reason
        exact = outgoing.holds_exactly_ours(reading)
        if mixed := None if exact else outgoing.mixed(reading, self.progress):
            outgoing.theirs, keys, outgoing.way_back = mixed
        else:
            text = reading.text or ""
            count = 1 if self.progress.knocking else outgoing.pasted.backspaces(text)
            if not (exact or self.progress.knocking):
                # Nobody else's text is there, and spare presses do nothing.
                count = min(max(len(outgoing.pasted.payload), count, len(text)), _MOST_BACKSPACES)
            # A submit key that the agent took for a newline has lengthened our text.
            keys = emptying(count + self.progress.presses, reading, outgoing.harness)
        withdrawing = replace(self.progress, phase=Phase.WITHDRAWING, withdrawn=True)
        return Write(then=withdrawing, keys=keys)

    def _success(self, outgoing: Outgoing, reading: Reading) -> Verdict:
        before, now = self.progress.baseline, outgoing.evidence.measure(reading)
        if self._terms.command and not outgoing.command.may_be_a_message(reading, before, now):
            return Verdict("delivered", Reason.COMMAND_RAN)
        if proof.is_queued(before, now):
            return Verdict("queued", Reason.IN_QUEUE)
        return Verdict("delivered", Reason.IN_HISTORY)

    def _hindrance(self, sight: Sight, reading: Reading) -> Reason:
        if self.progress.refused:
            return Reason.HOOK_REFUSED
        if self._abandoned_for and sight in (Sight.OURS, Sight.OURS_BUT_BUSY):
            return self._abandoned_for
        return {
            Sight.WITHDRAWN: self._withdrawn_for,
            Sight.CURSOR_ASTRAY: self._withdrawn_for,
            Sight.DIALOG: Reason.DIALOG,
            Sight.EMPTY_BUT_BUSY: Reason.BUSY,
            Sight.OLD_NOTICE: Reason.BUSY,
            Sight.OURS_BUT_BUSY: Reason.BUSY,
            Sight.PART_OF_OURS: Reason.NO_ECHO,
            Sight.KNOCK: Reason.NO_ECHO,
            Sight.MIXED: Reason.FOREIGN_TEXT,
        }.get(sight, reading.reason)

    def _doubt(self, sight: Sight, reading: Reading) -> Reason:
        ours = sight in (Sight.OURS, Sight.OURS_BUT_BUSY, Sight.OURS_AFTER_EARLY_KEY)
        if self.progress.forced and (ours or sight is Sight.DIALOG):
            return Reason.MAY_HAVE_ANSWERED_DIALOG
        if sight in (Sight.GONE, Sight.DIALOG, Sight.UNREADABLE):
            return reading.reason
        if sight in (Sight.FOREIGN, Sight.MIXED):
            return Reason.FOREIGN_TEXT
        if self.progress.presses:
            return Reason.STILL_IN_COMPOSER if ours else Reason.NO_PROOF
        return Reason.BUSY if sight is Sight.OURS_BUT_BUSY else Reason.NO_ECHO


def _pass_draft(outgoing: Outgoing) -> Write:
    stash = outgoing.harness.past_draft.stash
    if stash and outgoing.signs.way_past == "stash":
        return Write(then=Progress(), keys=(parse_key(stash.key),))
    return Write(then=Progress(phase=Phase.SUBMITTED, presses=1, by_channel=True))


def _refusal(reason: Reason) -> Verdict:
    return Verdict("failed" if reason in _HOPELESS else "deferred", reason)
