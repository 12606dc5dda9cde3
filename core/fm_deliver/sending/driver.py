"""Runs the state machine against a pane: look, decide, journal, write. The caller has the lock."""

import time
from contextlib import suppress

from msgspec.structs import replace

from fm_deliver import sending
from fm_deliver.delivery.details import (
    detail_for,
    detail_from,
    in_own_queue,
    refusal_detail,
    still_in_doubt,
    with_alteration,
    with_stash,
)
from fm_deliver.delivery.exactness import Ending, is_same
from fm_deliver.delivery.machine import Machine
from fm_deliver.delivery.message import alteration, as_kept, lead_alters
from fm_deliver.delivery.progress import Progress, Signs, Verdict, Write
from fm_deliver.delivery.sight import PROBE
from fm_deliver.delivery.transitions import Phase
from fm_deliver.journal.messages import Entry
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.errors import BackendError, Error, InputError, JournalError
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import PANE_GONE, Reason
from fm_deliver.model.receipt import Receipt, ms_since
from fm_deliver.model.request import Terms
from fm_deliver.model.session_log import LogEvent
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import is_called_off, looks, pause
from fm_deliver.screen.graphemes import is_narrow
from fm_deliver.sending.past_draft import DraftWatch, shows_stash
from fm_deliver.turns.tracker import Tracker
from fm_deliver.turns.witness import Witness

# A write rests on a look. If marking the logs and journalling took longer, we look again first.
_FRESH_SECONDS = 0.005
# The screen proves most messages sooner, and costs less to look at than the logs.
_LOG_EVERY_SECONDS = 0.25
_LOG_COMPARED_SECONDS = 2
"""How long the log is awaited for the text of a message that the screen doesn't show exactly."""
_TYPING_SECONDS = 1
_IN_LOG = Verdict("delivered", Reason.IN_LOG)
_IN_QUEUE = Verdict("queued", Reason.IN_QUEUE)
_VETO_SECONDS = 2
"""For how long our text stays in the composer while the agent says that a dialog is open."""
_PROVEN = ("delivered", "queued")
_AFTER_SUBMIT = (Phase.SUBMITTED, Phase.LEFT_SUBMITTED)


def recover(endpoint: Endpoint, id: str, terms: Terms, *, own: bool) -> Receipt:
    """Settle an unconfirmed message if the pane allows, and never paste it again.

    What it left is submitted only under its `own` id, or if it is stored. Otherwise it is erased.
    """
    journal, started = endpoint.journal, time.monotonic()
    entry = journal.get(id)
    if entry.receipt.outcome != "unconfirmed":
        return entry.receipt
    terms = replace(terms, command=entry.command, when_busy="auto")
    # Once a later message has gone in, nothing on the screen can be told to be this one's.
    if entry.text is not None and not entry.overtaken:
        with suppress(InputError):  # Its harness has gone, or no longer takes such text.
            driver = Driver(endpoint, entry, entry.text, terms)
            goes_on = own or (journal.is_durable(id) and not entry.progress.by_channel)
            if entry.cancelled or not goes_on:
                driver.abandon()
            return driver.run(started)
    return recover_by_log(endpoint.setup, entry)


def recover_by_log(setup: Setup, entry: Entry) -> Receipt:
    witness = Witness(setup, entry.receipt.id)
    if not witness.find() or not (entry.occupant.lives() or witness.has_sequel()):
        return entry.receipt
    harness = setup.registry.harness(str(entry.receipt.harness))
    change = alteration(entry.text or "", harness)
    detail = with_alteration(detail_for(_IN_LOG, entry.receipt.id), change)
    receipt = replace(
        entry.receipt,
        outcome="delivered",
        reason=Reason.IN_LOG,
        detail=detail,
        altered=bool(change),
    )
    witness.after(receipt)
    return setup.journal.finish(receipt, entry.progress)


class Driver:
    def __init__(
        self,
        endpoint: Endpoint,
        entry: Entry,
        text: str,
        terms: Terms,
        draft: DraftWatch | None = None,
    ) -> None:
        """An unconfirmed entry is recovered; any other is sent from the start."""
        self._endpoint, self._journal, self._entry = endpoint, endpoint.journal, entry
        self._text, self._terms, self._command = text, terms, terms.command
        self._witness = Witness(endpoint.setup, entry.receipt.id)
        self._marked = False
        self._recovering = entry.receipt.outcome == "unconfirmed"
        self._harness = entry.receipt.harness if self._recovering else None
        self._occupant = entry.occupant
        left = None
        if self._harness:
            left = (endpoint.registry.harness(self._harness).name, entry.progress)
        self._machine = Machine(text, terms, endpoint.registry.harnesses, time.monotonic(), left)
        if entry.receipt.reason is Reason.DRAFT:
            self._machine.waited_for = Reason.DRAFT  # As a stored message does, between attempts.
        self._noted: Progress | None = None
        self._reading: Reading | None = None
        self._hooked: dict[AgentRun, bool] = {}
        self._heard: LogEvent | None = None
        self._refusal_shown = ""
        self._tracker = Tracker(endpoint)
        self._draft = draft or DraftWatch()
        self._stash_key: str | None = None
        self._in_turn = False
        """By the agent's own status, at the latest look before the submit key."""
        self._vetoed_at: float | None = None
        self.detail = ""
        """Of the attempt itself, whatever the journal makes of it."""

    def abandon(self, reason: Reason = Reason.NOT_SUBMITTED) -> None:
        self._machine.abandon(reason, time.monotonic(), in_haste=reason is Reason.INTERRUPTED)

    def run(self, started: float) -> Receipt:
        """Gives the receipt as the journal has it."""
        id = self._entry.receipt.id
        try:
            verdict = self._as_logged(self._drive())
            unsettled = self._recovering and verdict.outcome == "unconfirmed"
            detail = (still_in_doubt if unsettled else detail_for)(verdict, id, self._reading)
        except Error as error:
            verdict = Verdict("unconfirmed" if self._has_written else error.outcome, error.reason)
            detail = detail_from(error.detail, verdict, id)
        if self._machine.progress.by_channel and verdict.outcome not in _PROVEN:
            # That queue outlives the agent, so not even its end rules the message out.
            verdict, detail = Verdict("unconfirmed", Reason.NO_PROOF), in_own_queue(id)
        if self._stash_key and not self._machine.progress.may_be_submitted:
            detail = with_stash(detail, self._stash_key) if self._shows_stash() else detail
        if self._has_written and verdict.outcome not in _PROVEN and self._is_proven_by_log():
            verdict, detail = _IN_LOG, detail_for(_IN_LOG, id)
        if self._command and verdict.reason is Reason.IN_HISTORY:
            detail = f"{detail} The agent may have no such command, and took it as a message."
        if verdict.reason is Reason.HOOK_REFUSED:
            words = self._heard.text if self._heard and self._heard.text else self._refusal_shown
            detail = refusal_detail(words, self._text)
        change = self._alteration(verdict) if verdict.outcome in _PROVEN else None
        receipt = replace(
            self._entry.receipt,
            outcome=verdict.outcome,
            reason=verdict.reason,
            detail=with_alteration(detail, change),
            target=self._endpoint.target,
            harness=self._harness or (self._reading and self._reading.harness) or None,
            elapsed_ms=ms_since(started),
            altered=bool(change),
        )
        self.detail = receipt.detail
        self._witness.after(receipt)
        # What happened is so, recorded or not. The row then stays as cautious as its last note.
        with suppress(JournalError):
            return self._journal.finish(receipt, self._machine.progress)
        return receipt

    def _shows_stash(self) -> bool:
        with suppress(Error):
            return shows_stash(self._endpoint, self._endpoint.look())
        return True

    @property
    def _has_written(self) -> bool:
        return self._machine.progress.phase is not Phase.WAITING

    @property
    def _log_may_settle(self) -> bool:
        """Not while a probe shows: nobody would erase it afterwards."""
        progress, text = self._machine.progress, (self._reading and self._reading.text) or ""
        probe_shows = progress.probed and text.rstrip().endswith(PROBE)
        return progress.phase in _AFTER_SUBMIT and not probe_shows

    def _is_proven_by_log(self, *, covered: bool = False) -> bool:
        """A farewell screen `covered` the composer, for all that we know."""
        if not self._is_in_log():
            return False
        return (self._occupant.lives() and not covered) or self._witness.has_sequel()

    def _is_in_log(self, *, shown: bool = False) -> bool:
        progress = self._machine.progress
        if progress.knocking:
            return False
        fresh = not self._recovering and (shown or progress.may_be_submitted)
        self._heard = self._witness.hear(self._text, just_submitted=fresh) or self._heard
        return self._heard is not None and self._heard.kind == "message"

    def _alteration(self, verdict: Verdict) -> str | None:
        """How the agent is known to have got other text."""
        harness = self._endpoint.registry.harness(str(self._harness))
        if foreseen := alteration(self._text, harness):
            return foreseen
        if self._command:
            return None
        if lead := lead_alters(self._text, harness):
            return lead
        ending = self._machine.ending(self._reading) if self._reading else Ending.UNSEEN
        if ending is not Ending.EXACT and verdict.outcome == "delivered":
            for waited in looks(stoppable=False) if self._witness.is_marked() else ():
                if self._is_in_log(shown=True) or waited > _LOG_COMPARED_SECONDS:
                    break
        if self._heard and self._heard.kind == "message":
            same = is_same(self._heard.text, as_kept(self._text, harness))
            return None if same else "somebody's keystroke got into it, or the agent rewrote it"
        # After characters of disputed width, what follows on the screen may be a stale cell.
        longer = ending is Ending.LONGER and is_narrow(self._text[-200:])
        return "somebody's keystroke got into it" if longer else None

    def _signs(self, look: Look | None) -> Signs:
        refused = self._heard is not None and self._heard.kind == "refused"
        if look is None:
            return Signs(refused=refused)
        if look.occupant not in self._hooked:
            self._hooked[look.occupant] = self._witness.can_refuse(self._endpoint, look)
        typed_at = look.capture.typed_at
        typing = typed_at is not None and abs(time.time() - typed_at) <= _TYPING_SECONDS
        hooked = self._hooked[look.occupant]
        way = None
        if not (self._has_written or self._recovering):
            way = self._draft.way_past(self._endpoint, look, self._terms, self._entry.receipt.id)
        holds_text = self._has_written and look.reading.text is not None
        return Signs(
            typing=typing,
            hooked=hooked,
            refused=refused,
            turn_due=self._is_turn_due(look),
            way_past=way,
            stashed=holds_text and shows_stash(self._endpoint, look),
        )

    def _is_turn_due(self, look: Look) -> bool:
        """Just after a message, an agent may look idle. That matters only if we may not queue."""
        reading, policy = look.reading, self._terms.when_busy
        if self._has_written or (reading.composer, reading.activity) != ("empty", "idle"):
            return False
        rules = self._endpoint.registry.harness(str(reading.harness)).submit
        late_hook = rules.hooks_run_late and self._hooked[look.occupant]
        queues = policy == "auto" and rules.mid_turn and not (self._command or late_hook)
        if queues or policy == "force":
            return False
        busy = self._tracker.note(look).activity == "busy"
        return busy or self._tracker.is_about_to_log(other_than=self._entry.receipt.id)

    def _awaits_dialog(self, look: Look) -> bool:
        """Whether the agent's status tells of a dialog that the screen has yet to show."""
        status = self._witness.status(self._endpoint, look)
        self._in_turn = status is not None and status.activity != "idle"
        return bool(status and status.activity == "blocked" and look.reading.activity != "blocked")

    def _is_vetoed(self, write: Write, look: Look) -> bool:
        submits = write.then.presses > self._machine.progress.presses
        adds = submits or (write.pieces and self._has_written)
        if not (adds and self._awaits_dialog(look)):
            self._vetoed_at = None
            return False
        self._vetoed_at = self._vetoed_at or time.monotonic()
        if time.monotonic() - self._vetoed_at > min(_VETO_SECONDS, self._terms.timeout / 2):
            self.abandon(Reason.DIALOG)
        return True

    @property
    def _may_be_queued(self) -> bool:
        """A hook can still refuse what the queue has taken."""
        return self._in_turn and not (self._command or self._machine.progress.hooked)

    def _as_logged(self, verdict: Verdict) -> Verdict:
        """A screen may draw a queued message just like one that has entered the conversation."""
        if verdict.reason is Reason.IN_HISTORY and self._may_be_queued:
            for waited in looks(stoppable=False) if self._witness.is_marked() else ():
                if self._is_in_log(shown=True) or waited > _LOG_COMPARED_SECONDS:
                    break
                if self._witness.is_queued():
                    return _IN_QUEUE
        return verdict

    def _drive(self) -> Verdict:
        # A probe that an earlier sender left has to be erased first.
        if self._recovering and not self._machine.progress.probed and self._is_proven_by_log():
            return _IN_LOG
        since = log_read = time.monotonic()
        while True:
            if is_called_off():
                self.abandon(Reason.INTERRUPTED)
            look, self._reading = self._look()
            action = self._machine.decide(self._reading, time.monotonic(), self._signs(look))
            if self._machine.progress.refused:
                self._refusal_shown = self._machine.refusal(self._reading) or self._refusal_shown
            if isinstance(action, Verdict):
                return action
            if action and look and self._is_vetoed(action, look):
                action = None
            if not (action or self._has_written):
                self._marked = False  # The logs move on while we wait.
            fresh = action and look and self._is_recorded_in_time(action, look)
            overdue = self._machine.overdue(time.monotonic())
            if action and look and not fresh and not (overdue and self._has_written):
                continue
            log_is_due = time.monotonic() - log_read > _LOG_EVERY_SECONDS
            if (
                (log_is_due or self._machine.progress.hooked)
                and self._log_may_settle
                and not action
            ):
                if self._is_proven_by_log(covered=self._reading.reason is Reason.NO_COMPOSER):
                    return _IN_LOG
                if self._may_be_queued and self._witness.is_queued():
                    return _IN_QUEUE
                log_read = time.monotonic()
            if action and look and fresh and self._write(action, look):
                since = log_read = time.monotonic()
            elif self._machine.overdue(time.monotonic()):
                raise Error(Reason.WRITE_REFUSED, "The pane kept refusing input. Try again.")
            else:
                pause(since)

    def _look(self) -> tuple[Look | None, Reading]:
        try:
            look = self._endpoint.look(self._harness if self._has_written else None)
        except BackendError as error:
            if self._has_written and error.reason in PANE_GONE:
                return None, self._gone(Reason.AGENT_GONE)
            raise
        if self._has_written and not self._occupant.may_be(look.occupant):
            return None, self._gone(Reason.PANE_REPLACED)
        unsubmitted = self._has_written and not self._machine.progress.presses
        gone = look.reading.activity == "gone"
        if gone and (self._recovering or unsubmitted) and self._occupant.lives():
            # It is only suspended, and will come back with whatever its composer holds.
            return None, replace(look.reading, activity="unknown", reason=Reason.SUSPENDED)
        if not self._has_written and look.reading.composer == "empty" and self._awaits_dialog(look):
            return look, replace(
                look.reading, composer="unknown", activity="blocked", reason=Reason.DIALOG
            )
        return look, look.reading

    def _gone(self, reason: Reason) -> Reading:
        return Reading(harness=self._harness, composer="unknown", activity="gone", reason=reason)

    def _is_recorded_in_time(self, write: Write, look: Look) -> bool:
        """Tell the witness and the journal of a write. False if its look has aged meanwhile."""
        if write.then.phase is Phase.WAITING:  # The stash key, which types none of the message.
            return True
        spent = 0.0
        if not (self._has_written or self._marked):
            started = time.monotonic()
            self._marked = True
            self._witness.before_paste(self._endpoint, look, self._text, self._command)
            if (spent := time.monotonic() - started) > _FRESH_SECONDS:
                return False
        if not self._has_written:
            self._harness, self._occupant = look.reading.harness, look.occupant
        try:
            return spent + self._note(write.then) <= _FRESH_SECONDS
        except Error as error:
            if error.reason is not Reason.CANCELLED:
                raise
        self.abandon(Reason.CANCELLED)
        return False

    def _hand_in(self, write: Write, look: Look) -> bool:
        if sending.channel.hand_in(self._endpoint, look, self._text, self._terms.timeout):
            self._machine.wrote(write, time.monotonic())
        else:
            self._machine.was_turned_down()
        return True

    def _write(self, write: Write, look: Look) -> bool:
        if write.then.by_channel:
            return self._hand_in(write, look)
        if write.then.phase is Phase.WAITING:
            self._stash_key = write.keys[0]
            self._draft.forget()
        try:
            if write.pieces:
                self._endpoint.paste(write.pieces, look)
            else:
                self._endpoint.press(write.keys, look)
        except BackendError as error:
            if error.reason is Reason.BAD_KEY and write.plainer_keys:
                return self._write(Write(then=write.then, keys=write.plainer_keys), look)
            if error.reason is not Reason.WRITE_REFUSED:
                if error.maybe_written:
                    self._machine.wrote(write, time.monotonic())
                raise
            if not error.maybe_written:
                return False
            self._machine.wrote_a_part(write, time.monotonic())
        else:
            self._machine.wrote(write, time.monotonic())
        self._noted = None
        return True

    def _note(self, progress: Progress) -> float:
        """Journal a write unless that was done for an earlier try, and give the time taken."""
        started, id = time.monotonic(), self._entry.receipt.id
        again = self._noted and self._noted.phase is progress.phase
        if again and not (progress.phase is Phase.SUBMITTED and self._journal.get(id).cancelled):
            return 0
        self._journal.note(id, self._text, self._harness, self._occupant, progress)
        self._noted = progress
        return time.monotonic() - started
