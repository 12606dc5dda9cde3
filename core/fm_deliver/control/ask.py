"""A question and its reply. The turn lock keeps askers apart, and leaves the pane's lock free."""

import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from textwrap import dedent

from msgspec.structs import asdict, replace

from fm_deliver import sending
from fm_deliver.delivery.message import as_taken, payload_for
from fm_deliver.journal.marks import Mark, fingerprint
from fm_deliver.journal.messages import Entry
from fm_deliver.model.config import AskConfig
from fm_deliver.model.errors import Error, NotNowError
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Reading, Source
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import ms_since, with_target
from fm_deliver.model.request import Request, Terms, limits
from fm_deliver.model.result import Reply
from fm_deliver.model.session_log import LogEvent, SessionLog
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.locks import lock
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import SLOW_PACE, is_called_off, looks
from fm_deliver.sending.send import deliver, earlier, may_come_from_a_lead
from fm_deliver.turns.tracker import Tracker, failure_cause, failure_remedy
from fm_deliver.turns.witness import Witness

_GOES_ON = (Reason.TIMED_OUT, Reason.DIALOG, Reason.INTERRUPTED)
_AFTERMATH_SECONDS = 1
"""A screen that stays busy for longer after the log's end of a turn is busy with something else."""
_SLOWEST_LOG_SECONDS = 30
_MAY_HAVE_ACTED = "no session log shows whether it replied. Check its work before you ask again."
_NOT_WHOLE = (
    "The reply was not found in a session log, and the screen may show only part of it. Read it "
    "with `fm-deliver peek TARGET`."
)


class Turn:
    """The events from one message up to the next."""

    def __init__(self, mark: Mark, place: str) -> None:
        self._mark, self._place = mark, place
        self._message: LogEvent | None = None
        self._texts: list[str] = []
        self.end: LogEvent | None = None
        """An agent that tries again takes this back."""
        self.followed = False
        """A later message has entered the conversation."""

    def take(self, events: Sequence[LogEvent]) -> None:
        for event in events:
            if self.followed:
                return
            if self._message is None:
                self._message = event if self._mark.fits(event, self._place) else None
            elif event.kind == "message":
                self.followed = True
            elif event.kind == "reply":
                self._texts.append(event.text)
                self.end = None
            elif self.end is None or event.kind not in ("finished", "refused"):
                self.end = event

    def continue_in(self, events: Sequence[LogEvent]) -> bool:
        """Start again from another log, if that has a copy of the very message."""
        if not (self._message and self._message.time and self._message in events):
            return False
        self._texts = []
        self.take(events[events.index(self._message) + 1 :])
        return True

    @property
    def reply(self) -> str:
        return "\n\n".join(text for text in self._texts if text.strip())


def reply_on_screen(reading: Reading, digest: str, harness: Harness) -> str | None:
    """All that is drawn below the message, if that shows whole and is the last one sent."""
    rows = reading.layout.history
    # Where only blanks set a sent message apart, a reply that quotes it would look the same.
    starts = [
        (index, found)
        for index, row in enumerate(rows)
        if (found := harness.proof.sent.match(row)) and found[0].strip() and row[found.end() :]
    ]
    if not starts:
        return None
    first, prefix = starts[-1]
    if not any(row.strip() for row in rows[:first]):
        return None  # An agent may pin the message to the top, and scroll the reply under it.
    message = rows[first][prefix.end() :]
    for after in range(first + 1, len(rows)):
        if fingerprint(message) == digest:
            below = "\n".join(row.rstrip() for row in rows[after:])
            return dedent(below).strip("\n") or None
        message += rows[after]
    return None


class Collector:
    def __init__(self, setup: Setup, endpoint: Endpoint | None, entry: Entry, text: str) -> None:
        """Without an endpoint, the pane has gone and only the log is left."""
        self._endpoint, self._journal, self._entry, self._text = (
            endpoint,
            setup.journal,
            entry,
            text,
        )
        self._witness = Witness(setup, entry.receipt.id)
        self._tracker = Tracker(endpoint, entry.occupant) if endpoint else None
        self._log: SessionLog | None = None
        self._turn: Turn | None = None
        self._position = 0
        self._logged_at = time.monotonic()
        self._again = (
            f"repeat the `ask` with the id {shlex.quote(entry.receipt.id)} to get the reply"
        )

    def run(self, given: AskConfig) -> tuple[str, Source]:
        """Raises `Error` to say why there is no reply."""
        for waited in looks(SLOW_PACE, stoppable=False):
            # The log is read second, so it is never behind what the screen has shown.
            if self._tracker:
                self._tracker.look()
            self._read_log()
            if self._turn and (reply := self._from_log(self._turn)) is not None:
                return reply, "log"
            if self._has_stopped(given.dialog):
                if not self._witness.is_expected():
                    if reply := self._from_screen():
                        return reply, "screen"
                    raise Error(Reason.NO_REPLY, _NOT_WHOLE)
                if waited >= _SLOWEST_LOG_SECONDS:
                    cause = "The agent looks idle, but the message is not in its session log."
                    raise Error(Reason.NO_REPLY, f"{cause} If that changes, {self._again}.")
            if is_called_off():
                raise Error(Reason.INTERRUPTED, f"Interrupted. Later, {self._again}.")
            if waited >= given.timeout:
                break
        late = f"No reply came within {given.timeout:g} s. Later, {self._again}."
        raise Error(Reason.TIMED_OUT, late)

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
            tracker = self._tracker
            if tracker and tracker.shown_end and not (events or self._turn.end):
                same = tracker.log is not None and tracker.log.place == self._log.place
                self._turn.take([tracker.shown_end] if same else [])
            if events:
                self._logged_at = time.monotonic()
            self._follow(self._log, self._turn)

    def _follow(self, log: SessionLog, turn: Turn) -> None:
        """An agent may copy its conversation in mid-turn, and go on in the copy."""
        now = self._tracker.log if self._tracker else None
        if now and now.place != log.place and not (turn.end or turn.followed):
            with suppress(Exception):  # A reader is a plugin.
                events, position = now.after(0)
                if turn.continue_in(events):
                    self._log, self._position, self._logged_at = now, position, time.monotonic()

    def _from_log(self, turn: Turn) -> str | None:
        if turn.end is None:
            if turn.followed:
                cause = (
                    "Another message arrived during the same turn, so the reply may not be to "
                    "yours. Read it with `fm-deliver reply TARGET`, or send a new `ask`."
                )
                raise Error(Reason.NO_REPLY, cause)
            return None
        tracker = self._tracker
        over = turn.followed or tracker is None or tracker.reading.activity == "gone"
        if turn.end.kind == "interrupted":
            raise Error(
                Reason.TURN_INTERRUPTED,
                "The agent was interrupted before it replied. Send a new `ask`.",
            )
        if turn.end.kind == "failed":
            if over or (tracker and (tracker.failure() or tracker.is_idle())):
                raise Error(
                    Reason.TURN_FAILED,
                    f"{failure_cause(turn.end)} Your message got no reply. "
                    f"{failure_remedy(turn.end)}, then send a new `ask`.",
                )
            return None
        quiet = time.monotonic() - self._logged_at >= _AFTERMATH_SECONDS
        # An agent that has yet to draw its input box again may ask its model once more.
        quiet &= not (tracker and tracker.reading.reason is Reason.BUSY)
        idle = tracker and tracker.reading.activity == "idle"
        return turn.reply if over or idle or quiet else None

    def _has_stopped(self, dialog: float) -> bool:
        tracker = self._tracker
        if tracker is None or tracker.reading.activity == "gone":
            cause = (
                "left no reply. Start it again, then send a new `ask`."
                if self._turn
                else _MAY_HAVE_ACTED
            )
            raise Error(Reason.AGENT_GONE, f"The agent has ended, and {cause}")
        if self._turn and self._turn.end:
            return False
        if tracker.reading.activity == "blocked" and tracker.has_stood(dialog):
            raise Error(Reason.DIALOG, f"A dialog is open. Once it is answered, {self._again}.")
        if self._turn:
            quiet = time.monotonic() - self._logged_at >= _AFTERMATH_SECONDS
            if quiet and tracker.is_idle():
                cause = "The agent is idle, but its session log does not show the turn as finished."
                raise Error(Reason.NO_REPLY, f"{cause} If that changes, {self._again}.")
            return False
        return tracker.is_idle()

    def _from_screen(self) -> str | None:
        endpoint, name = self._endpoint, self._entry.receipt.harness
        latest = endpoint and self._journal.latest_in(endpoint.key)
        ours = latest and latest.receipt.id == self._entry.receipt.id
        if endpoint and name and ours and self._tracker:
            harness = endpoint.registry.harness(name)
            digest = fingerprint(as_taken(self._text, harness))
            return reply_on_screen(self._tracker.reading, digest, harness)
        return None


def ask(endpoint: Endpoint, request: Request, sent: Callable[[], None] = lambda: None) -> Reply:
    """`sent` is called between the send and the wait for the reply."""
    started, setup = time.monotonic(), endpoint.setup
    given = _limits_of(setup, request)
    deadline = started + given.wait
    # The request's time limit is for the reply, so the send has the config's.
    message = replace(request, timeout=None, when_busy="wait")
    with ExitStack() as held:

        def await_turn(entry: Entry) -> Terms:
            turn = f"the turn of {endpoint.key}"
            held.enter_context(lock(setup.state, turn, deadline, stoppable=True))
            if setup.journal.get(entry.receipt.id).receipt.outcome in ("failed", "deferred"):
                _await_idle(endpoint, request.text, deadline, given.dialog)
            terms = message.terms(setup.config.send)
            return replace(terms, wait=min(max(deadline - time.monotonic(), 0), terms.wait))

        receipt = deliver(endpoint, message, await_turn)
        sent()
        with suppress(Error):
            if receipt.ok:
                entry = replace(setup.journal.get(receipt.id), receipt=receipt)
                reply = _collect(setup, endpoint, entry, request, started)
                if reply.reason in _GOES_ON and may_come_from_a_lead(endpoint):
                    sending.leads.note_open_work(endpoint, receipt)
                return reply
    if receipt.reason is Reason.PANE_REPLACED:  # The earlier agent's log may have the reply.
        got = without_pane(setup, endpoint.key, request, Error(Reason.NO_PANE, receipt.detail))
        if got is not None and got.ok:
            return got
    if receipt.ok:
        detail = (
            "The message arrived, but the journal can't be read. To get the reply, repeat the "
            "`ask` later with the same id."
        )
        receipt = replace(receipt, outcome="unconfirmed", reason=Reason.NO_REPLY, detail=detail)
    return Reply(**asdict(receipt))


def without_pane(setup: Setup, target: str, request: Request, error: Error) -> Reply | None:
    """If the pane can't be found, the reply to an earlier ask may still be in the log."""
    entry = earlier(setup, target, request)
    if entry is None or not entry.receipt.ok:
        return None
    entry = replace(entry, receipt=replace(entry.receipt, replayed=True))
    got = _collect(setup, None, entry, request, time.monotonic())
    # A pane that can't be reached has not gone, and asking anew would ask twice.
    may_run = entry.occupant.lives() if entry.occupant.pid else error.reason is not Reason.NO_PANE
    if got.reason is Reason.AGENT_GONE and may_run:
        detail = (
            f"The message arrived. {error.detail} Then repeat the `ask` with the same id to get "
            "the reply."
        )
        return replace(got, reason=error.reason, detail=detail)
    return got


def _limits_of(setup: Setup, request: Request) -> AskConfig:
    given = limits(
        setup.config.ask, wait=request.wait, timeout=request.timeout, dialog=request.dialog
    )
    return replace(given, wait=min(given.wait, given.timeout)) if request.wait is None else given


def _collect(
    setup: Setup, endpoint: Endpoint | None, entry: Entry, request: Request, started: float
) -> Reply:
    asked = Reply(**asdict(entry.receipt))
    if asked.outcome == "stored":
        detail = (
            f"{asked.detail} Once it has arrived, repeat the `ask` with the same id to get the "
            "reply."
        )
        return replace(asked, outcome="deferred", detail=detail)
    try:
        collector = Collector(setup, endpoint, entry, request.text)
        reply, source = collector.run(_limits_of(setup, request))
        detail = f"The reply was read from the agent's {source}."
        if asked.altered:
            detail = f"{asked.detail} {detail}"
        ended = replace(asked, outcome="delivered", reason=Reason.REPLIED, detail=detail)
        ended = replace(ended, reply=reply, source=source)
    except Error as error:
        detail = f"The message arrived. {with_target(error.detail, asked.target)}"
        ended = replace(asked, outcome="unconfirmed", reason=error.reason, detail=detail)
    return replace(ended, elapsed_ms=ms_since(started))


def _await_idle(endpoint: Endpoint, text: str, deadline: float, dialog: float) -> None:
    """Returns at once if the agent has gone, which the send then reports."""
    tracker = Tracker(endpoint)
    tracker.look()
    if name := tracker.reading.harness:
        payload_for(text, endpoint.registry.harness(name), command=False)  # Refuse it early.
    for _ in looks(SLOW_PACE):
        tracker.look()
        if tracker.is_idle() or tracker.reading.activity == "gone":
            return
        reading, late = tracker.reading, time.monotonic() >= deadline
        elsewhere = reading.reason is Reason.OTHER_CONVERSATION
        if reading.activity == "blocked" and not elsewhere and (late or tracker.has_stood(dialog)):
            raise NotNowError(Reason.DIALOG, "A dialog is open. Answer it, then try again.")
        if late and (reading.activity == "unknown" or elsewhere):
            return
        if late:
            raise NotNowError(Reason.BUSY, "The agent is busy. Try again when it has finished.")
        if reading.reason is Reason.NO_AGENT:
            return
