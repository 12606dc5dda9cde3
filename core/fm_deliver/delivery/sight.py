"""What a reading means for one message. No I/O."""

from itertools import accumulate

from fm_deliver.delivery import proof
from fm_deliver.delivery.commands import Command
from fm_deliver.delivery.echo import Echo, Pasted, squeeze
from fm_deliver.delivery.message import as_kept, payload_for, pieces_of
from fm_deliver.delivery.mixed import Mixed, TypedSubmit, is_garbled, mixed
from fm_deliver.delivery.progress import Progress, Signs
from fm_deliver.delivery.transitions import LEFT, Phase, Sight
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import Terms

PROBE = "¬"

_RECOVERY = {*LEFT, Phase.PROBING, Phase.RESPONSIVE}
_WATCHED = {Phase.PASTED, Phase.CUT_SHORT}
_END_SOUGHT = 32
_SHORTEST_TELLING = 8
_HOLDING = {Sight.OURS, Sight.OURS_BUT_BUSY, Sight.PART_OF_OURS}


class Outgoing:
    """A message, as one agent will show it."""

    def __init__(self, text: str, harness: Harness, terms: Terms) -> None:
        self.harness = harness
        payload = payload_for(text, harness, command=terms.command)
        self.pasted = Pasted(payload, harness.paste)
        self.evidence = proof.Evidence(as_kept(text, harness), harness)
        self.pieces = pieces_of(self.pasted.payload, harness)
        self.command = Command(text, harness)
        self.theirs = ""
        """What a withdrawal has to leave."""
        self.way_back: tuple[str, ...] = ()
        self.signs = Signs()
        self._terms = terms
        self._knock = Pasted(PROBE, harness.paste)
        self._submit_key = harness.submit.command_key if terms.command else harness.submit.key
        self._typed_submit = TypedSubmit(self._submit_key)
        self._second_key: str | None = None
        """Set once an idle agent has left our text standing after the submit key."""
        self._let_go = False
        """The composer was seen empty after the submit key."""
        self._in_question = False
        """Our text stood there after the submit key, which was either unread or refused."""

    @property
    def safe_mid_turn(self) -> bool:
        rules = self.harness.submit
        refusable = self.signs.hooked and rules.hooks_run_late
        return rules.mid_turn and not (self._terms.command or refusable)

    def submit_key(self, reading: Reading, progress: Progress) -> str:
        second = self._second_key if progress.presses else None
        if self._terms.command:
            return second or self._submit_key
        return second or reading.layout.submit_key or self._submit_key

    def sight(self, reading: Reading, progress: Progress) -> Sight:
        if progress.phase is Phase.WAITING and self.signs.way_past:
            return Sight.FORGOTTEN_DRAFT
        if progress.phase is Phase.WAITING:
            seen = self._before_paste(reading)
            return Sight.OLD_NOTICE if seen is Sight.EMPTY and self._shows_notice(reading) else seen
        if progress.phase is Phase.MOVED_BACK:
            return Sight.CURSOR_ASTRAY if reading.layout.cursor_at_end is False else Sight.WITHDRAWN
        if progress.phase not in _RECOVERY and self._is_at_a_prompt(reading, progress):
            return Sight.OURS_AT_PROMPT
        if self.is_draft_back(progress) and reading.composer == "pending":
            held = Sight.FOREIGN
        elif progress.knocking:
            held = self._while_knocking(reading, progress)
        else:
            held = self._in_composer(reading, progress)
        if held is Sight.PROBE:
            return held
        if progress.refused and not progress.nudged and self.discard_key(reading):
            return Sight.HELD_BY_DIALOG
        withdrawn = progress.phase is Phase.WITHDRAWING and self._is_withdrawn(reading)
        # Had ours been submitted after all, the person's text would have gone with it.
        if not (progress.knocking or progress.refused or (withdrawn and self.theirs)):
            if progress.may_be_submitted and self._is_refused(reading, progress):
                return Sight.REFUSED
            if shown := self._outside_composer(reading, progress, held):
                if progress.withdrawn:
                    return Sight.AWAITING_HOOK
                return self._past_hooks(shown, reading, progress)
        if withdrawn:
            return Sight.CURSOR_ASTRAY if self.way_back else Sight.WITHDRAWN
        if (
            progress.phase is Phase.SUBMITTED
            and held is Sight.OURS
            and self._key_was_early(reading)
        ):
            return Sight.OURS_AFTER_EARLY_KEY
        if progress.phase is Phase.SUBMITTED and self._may_be_back(held, progress):
            self._in_question = True
            return Sight.OURS_AFTER_EARLY_KEY
        rules = self.harness.submit
        second = rules.second_key if self._submit_key == rules.key else None
        if progress.phase is Phase.SUBMITTED and held is Sight.OURS and second:
            self._second_key = second
            return Sight.OURS_AFTER_EARLY_KEY if progress.presses == 1 else held
        return held

    def is_draft_back(self, progress: Progress) -> bool:
        """If so the composer is the person's, however much its text may look like ours."""
        return progress.over_stash and not self.signs.stashed

    def refusals(self, reading: Reading) -> list[str]:
        """The words of each hook's refusal on the screen."""
        said = self.harness.proof.refused
        found = said.compiled.finditer("\n".join(reading.layout.history)) if said else ()
        return [each.groupdict().get("words") or "" for each in found]

    def discard_key(self, reading: Reading) -> str | None:
        rule = self.harness.dialogs.get(reading.dialog.kind) if reading.dialog else None
        return rule.discard_key if rule else None

    def mixed(self, reading: Reading, progress: Progress) -> Mixed | None:
        if progress.knocking:
            return mixed(self._knock, reading, self.harness)
        text, ours = reading.text or "", self.pasted.payload.strip()
        if progress.refused or self._let_go:
            # What a person types now may well hold our words. What is put back has its own line.
            if not (progress.refused and f"\n{ours[:_SHORTEST_TELLING]}" in text):
                return None
        elif progress.phase in _RECOVERY and len(ours) < _END_SOUGHT:
            at_an_end = text.startswith(ours) or text.rstrip().endswith(ours)
            if not at_an_end or len(ours) < _SHORTEST_TELLING:
                return None
        if progress.phase is Phase.SUBMITTED and self.harness.submit.typed_after_a_key:
            return mixed(self.pasted, reading, self.harness, self._typed_submit, progress.presses)
        if progress.phase is not Phase.CUT_SHORT:
            return mixed(self.pasted, reading, self.harness)
        parts = (Pasted(part, self.harness.paste) for part in accumulate(self.pieces[:-1]))
        found = [each for part in parts if (each := mixed(part, reading, self.harness))]
        return found[-1] if found else None

    def holds_exactly_ours(self, reading: Reading) -> bool:
        return self._echo(reading.text or "", reading) is Echo.WHOLE

    def probes_in(self, reading: Reading) -> int:
        """How many end the composer, after nothing but our text. Each killed sender can add one."""
        text = (reading.text or "").rstrip()
        most = len(text) - len(text.rstrip(PROBE))
        for count in range(most + 1):
            if self._echo(text[: len(text) - count], reading) is Echo.WHOLE:
                return count
        rest = text.rstrip(PROBE)
        is_part = self._echo(rest, reading) is Echo.PART and self._is_surely_a_part(rest)
        return most if is_part or not rest.strip() else 0

    def _shows_notice(self, reading: Reading) -> bool:
        said = self.harness.proof.refused
        return bool(said and "passing" in said.compiled.groupindex and self.refusals(reading))

    def _is_surely_a_part(self, text: str) -> bool:
        return self.pasted.is_surely_a_part(text, self.pieces)

    def _may_be_a_part(self, reading: Reading, progress: Progress) -> bool:
        """Of a text that repeats itself, the first pieces can end just as the whole does."""
        if progress.phase is Phase.CUT_SHORT:
            return True
        unchecked = progress.phase in _RECOVERY and not progress.presses and reading.layout.clipped
        return unchecked and self.pasted.ends_an_early_piece(reading.text or "", self.pieces)

    def _before_paste(self, reading: Reading) -> Sight:
        if reading.composer != "empty":
            return Sight.EMPTY_BUT_BUSY if reading.reason is Reason.BUSY else _obstacle(reading)
        self.pasted.debris = self._knock.debris = reading.layout.debris
        if self.pasted.payload[0] in reading.layout.stolen_keys:
            return Sight.DIALOG
        policy = self._terms.when_busy
        may_queue = policy == "force" or (policy == "auto" and self.safe_mid_turn)
        idle = reading.activity == "idle" and not self.signs.turn_due
        return Sight.EMPTY if may_queue or idle else Sight.EMPTY_BUT_BUSY

    def _is_at_a_prompt(self, reading: Reading, progress: Progress) -> bool:
        if reading.reason is not Reason.AGENT_GONE or progress.presses or self.signs.typing:
            return False
        last_line = PROBE if progress.knocking else self.pasted.payload.rpartition("\n")[2]
        ours = squeeze(last_line)[-_END_SOUGHT:]
        # The prompt can be anywhere in the last frame of an agent that was killed.
        rows = [squeeze(row) for row in reading.layout.history]
        if progress.knocking or len(ours) >= _SHORTEST_TELLING:
            return ours in "".join(rows)
        return bool(ours) and any(row.endswith(ours) for row in rows)

    def _while_knocking(self, reading: Reading, progress: Progress) -> Sight:
        if reading.composer == "empty":
            return self._before_paste(reading)
        beside = reading.layout.beside_dialog and self.harness.submit.beside_dialog
        if reading.composer != "pending" and not beside:
            return _obstacle(reading)
        text = reading.text or ""
        if progress.phase in _RECOVERY:
            if text and not text.strip(PROBE):
                return Sight.PROBE
        elif text.startswith(PROBE) and self._knock.compare(text, clipped=False) is Echo.WHOLE:
            # Once we have tried to erase it, it is our keys that have moved the cursor.
            moved = reading.layout.cursor_at_end is False and progress.phase is not Phase.HEARD
            return Sight.FOREIGN if moved else Sight.KNOCK
        return Sight.MIXED if self.mixed(reading, progress) else Sight.FOREIGN

    def _may_be_back(self, held: Sight, progress: Progress) -> bool:
        """A quick hook gives the text back between two looks."""
        in_turn = held is Sight.OURS_BUT_BUSY or (held is Sight.OURS and not progress.baseline.idle)
        always_submits = self.harness.submit.beside_dialog and not self._terms.command
        return in_turn and progress.hooked and always_submits

    def _is_refused(self, reading: Reading, progress: Progress) -> bool:
        answered = self._in_question and progress.phase is Phase.RESPONSIVE
        if answered and self.holds_exactly_ours(reading):
            return True
        if self.signs.refused or progress.phase is not Phase.SUBMITTED:
            return self.signs.refused  # Unwatched, one on the screen may be another message's.
        if len(self.refusals(reading)) > progress.refusals:
            return True
        # During a turn, the only sign may be that the text comes back.
        self._let_go |= reading.composer == "empty"
        unlogged = progress.hooked and not progress.baseline.idle
        return unlogged and self._let_go and self.holds_exactly_ours(reading)

    def _past_hooks(self, shown: Sight, reading: Reading, progress: Progress) -> Sight:
        if shown is not Sight.PROVEN or not progress.hooked:
            return shown
        if self._terms.command:
            return Sight.TAKEN_OVER if progress.phase is Phase.SUBMITTED else shown
        queued = self.evidence.measure(reading).queue_marks > progress.baseline.queue_marks
        rules = self.harness.submit
        at_rest = (reading.composer, reading.activity) == ("empty", "idle")
        if queued and at_rest and rules.stalled_queue_key and not progress.nudged:
            return Sight.STALLED_IN_QUEUE
        return shown if queued and not rules.hooks_run_late else Sight.AWAITING_HOOK

    def _in_composer(self, reading: Reading, progress: Progress) -> Sight:
        may_write = self._may_write(reading, progress)
        if reading.composer == "empty":
            return Sight.EMPTY if may_write else Sight.EMPTY_BUT_BUSY
        if reading.composer != "pending":
            beside = reading.layout.beside_dialog and self.harness.submit.beside_dialog
            usable = beside and may_write and reading.layout.cursor_at_end is not False
            usable = usable and not self._may_be_a_part(reading, progress)
            return Sight.OURS if usable and self.holds_exactly_ours(reading) else _obstacle(reading)
        in_shell = reading.reason is Reason.SHELL_MODE and not self._terms.command
        if in_shell or reading.layout.cursor_at_end is False:
            return Sight.FOREIGN
        text = (reading.text or "").rstrip()
        if progress.probed and self.probes_in(reading):
            return Sight.PROBE
        match self._echo(text, reading):
            case Echo.WHOLE if self._may_be_a_part(reading, progress):
                return Sight.PART_OF_OURS
            case Echo.WHOLE:
                return Sight.OURS if may_write else Sight.OURS_BUT_BUSY
            case Echo.PART if progress.phase in _WATCHED or self._is_surely_a_part(text):
                return Sight.PART_OF_OURS
        if self.mixed(reading, progress):
            return Sight.MIXED
        # Unwatched, a lone chip may be a person's own.
        garbled = progress.phase in _WATCHED and is_garbled(self.pasted, text)
        return Sight.PART_OF_OURS if garbled else Sight.FOREIGN

    def _may_write(self, reading: Reading, progress: Progress) -> bool:
        if reading.activity == "idle":
            return True
        return not progress.presses and (self.safe_mid_turn or self._terms.when_busy == "force")

    def _outside_composer(self, reading: Reading, progress: Progress, held: Sight) -> Sight | None:
        may_be_ours = reading.text is not None and not self.is_draft_back(progress)
        still_held = may_be_ours and self.holds_exactly_ours(reading)
        recovering = progress.phase in _RECOVERY
        if still_held and not (recovering or self._terms.command):
            return None
        before, now = progress.baseline, self.evidence.measure(reading)
        if self._terms.command:
            rejected = self.command.is_rejected(reading, before, now)
            if progress.phase is Phase.SUBMITTED and rejected:
                return Sight.REJECTED
            if not progress.presses or still_held or rejected:
                return None
            if before.idle and not recovering:
                return self.command.sight(reading, held, before, now)
        unwatched = recovering or not progress.presses or held is Sight.MIXED
        if unwatched and not self._terms.command:
            # A turn that was running can have brought an earlier message out of the queue.
            doubtful = not before.idle and (held in _HOLDING or not progress.may_be_submitted)
            gained = (
                now.long_heads > before.long_heads
                if doubtful
                else proof.gained_unwatched(before, now, collapsible=self.evidence.collapsible)
            )
            if not gained:
                return None
        if still_held:
            # A person has called it back from the history.
            return Sight.PROVEN if proof.gained_a_head(before, now) else None
        if reading.composer != "unknown":
            gained = proof.gained_message(before, now, emptied=reading.composer == "empty")
            return Sight.PROVEN if gained else None
        # The turn that we started may raise a dialog, or take the composer away, at once.
        in_turn = held is Sight.DIALOG or reading.reason is Reason.BUSY
        own_turn = in_turn and progress.presses and before.idle
        return Sight.PROVEN if own_turn and proof.gained_a_head(before, now) else None

    def _key_was_early(self, reading: Reading) -> bool:
        said = self.harness.submit.too_early
        if said and said.search("\n".join(reading.layout.history)):
            return True
        ends_in_a_newline = (reading.text or "").rstrip(" ").endswith("\n")
        return ends_in_a_newline and self.harness.submit.least_gap_ms > 0

    def _is_withdrawn(self, reading: Reading) -> bool:
        return reading.composer != "unknown" and squeeze(reading.text or "") == self.theirs

    def _echo(self, text: str, reading: Reading) -> Echo:
        return self.pasted.compare(text, clipped=reading.layout.clipped)


def _obstacle(reading: Reading) -> Sight:
    if reading.activity == "gone":
        return Sight.GONE
    if reading.composer == "pending":
        return Sight.FOREIGN
    return Sight.DIALOG if reading.reason is Reason.DIALOG else Sight.UNREADABLE
