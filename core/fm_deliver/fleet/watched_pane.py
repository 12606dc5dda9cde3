"""One pane under `watch`. Its sighting and its events are written in one transaction."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import json
from msgspec.structs import replace

from fm_deliver.composer.identify import identify
from fm_deliver.composer.prompts import shows_crash
from fm_deliver.journal import events, launches, queues, sightings
from fm_deliver.journal.outbox import Outbox
from fm_deliver.journal.sightings import Sighting
from fm_deliver.model.config import WatchConfig
from fm_deliver.model.event import Event
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import PANE_GONE, Reason
from fm_deliver.model.session_log import LogEvent
from fm_deliver.places.aliases import by_pane
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.setup import Setup
from fm_deliver.screen.grid import Grid
from fm_deliver.turns.binding import Binder, reader_of
from fm_deliver.turns.subjects import on_screen, with_call
from fm_deliver.turns.tracker import (
    GAP_SECONDS,
    LogNews,
    end_on_screen,
    failure_cause,
    is_running,
    of_this_run,
    read_on,
    with_log,
)

QuietExcuse = Callable[[Endpoint, Look], bool]
"""Asked on each round while `quiet_too_long` is due for that pane. True holds the event off."""
_UNENDED_SECONDS = 3
"""How long the log of an idle agent is given to say how its turn ended."""
_LOG_LAG_SECONDS = 3
"""The log is read for this long after the screen's last change."""
_GONE = {
    Reason.NO_PANE: "The agent's pane has closed.",
    Reason.NO_SERVER: "The agent has ended, and so has its multiplexer.",
    Reason.AGENT_GONE: "The agent has ended. Start or resume it.",
    Reason.PANE_REPLACED: "The agent has ended, and something else is in its pane.",
    Reason.RELAUNCHING: "The agent was ended by a relaunch.",
}
_CRASHED = "The agent has crashed. Start or resume it."


class WatchedPane:
    def __init__(
        self, setup: Setup, server: str, endpoint: Endpoint, seen: Sighting | None
    ) -> None:
        self._setup, self._server, self.endpoint = setup, server, endpoint
        self.seen = seen
        """None while no agent is there."""
        self.fingerprint: str | None = None
        self.captured = float("-inf")
        self.unsettled = False
        """An event may follow from waiting a moment, with no change on the screen."""
        self._look: Look | None = None
        self._moved = time.monotonic()
        self._stirred = self._unreadable = False

    def capture(self) -> None:
        """Only a screen that has changed is classified."""
        capture = self.endpoint.backend.capture(self.endpoint.address)
        self.captured = time.monotonic()
        before = self._look
        if before and before.capture == capture:
            return
        registry = self._setup.registry
        kind = identify(capture.foreground, registry.harnesses, registry.clients).kind
        if self.seen is None and kind in ("shell", "program"):
            self._look = None
            return
        self._look = look = self.endpoint.look_at(capture)
        self._moved = self.captured
        self._stirred |= before is not None and _content(before) != _content(look)

    def has_lost_its_process(self) -> bool:
        return bool(self.seen and self.seen.run.pid and not self.seen.run.lives())

    def review(self, previous: float | None, excuses: Sequence[QuietExcuse]) -> None:
        """`previous` is the time of the round before, or None if there was a break."""
        look = self._look
        if look is None:
            return
        if self.seen and (reason := _departure(self.seen, look)):
            self.gone(reason, look)
        reading, seen, now = look.reading, self.seen, time.time()
        if seen is None or (look.occupant.pid and look.occupant != seen.run):
            if reading.harness is None or reading.activity == "gone":
                return
            seen = Sighting(
                run=look.occupant,
                harness=reading.harness,
                noticed=now,
                accounted=seen.accounted if seen else previous or now,
                dialog=seen.dialog if seen else None,
            )
        # One unreadable screen between readable ones may be a half-drawn frame.
        first = reading.activity == "unknown" and not self._unreadable
        self._unreadable = reading.activity == "unknown"
        if first and previous and self.seen:
            return
        found: list[Event] = []
        recent = self.captured > time.monotonic() - _LOG_LAG_SECONDS
        if recent or self.unsettled or seen.turn_open or previous is None:
            seen, found = self._notice(seen, look, now, unbroken=previous is not None)
        late = too_long(seen, self._setup.config.watch, now)
        if late and (seen.activity == "busy" or not any(e(self.endpoint, look) for e in excuses)):
            seen = replace(seen, overdue=seen.overdue + 1, reported=now)
            found.append(late)
        if found or seen != self.seen:
            self._commit(seen, found, keep=True)

    def gone(self, reason: Reason, look: Look | None = None) -> None:
        if (seen := self.seen) is None:
            return
        found = []
        # A reader is a plugin. Whatever goes wrong in it only leaves us with the screen.
        with suppress(Exception):
            if seen.log and (reader := reader_of(self._setup.registry.harness(seen.harness))):
                news = read_on(reader(seen.log), seen, busy=False)
                held = [news.last] if news.undecided and news.last else []
                found = [turn_end(end) for end in (*news.ends, *held)]
        launch = launches.latest_in(self._setup.journal, self.endpoint.key)
        if launch and launch.replaced == seen.run and reason not in PANE_GONE:
            revived = queues.get(self._setup.journal, self.endpoint.key).revived == seen.run
            reason = Reason.AGENT_GONE if revived else Reason.RELAUNCHING
        event = Event(kind="agent_gone", reason=reason, detail=_GONE[reason])
        if look and reason is Reason.AGENT_GONE and shows_crash(Grid(look.capture)):
            # If it has tasks, it is revived or `queue_held` tells of it.
            untended = Outbox(self._setup.journal).first_task(self.endpoint.key) is None
            event = replace(event, detail=_CRASHED, needs_person=untended)
        found.append(event)
        self._commit(seen, found, keep=False)
        self.unsettled = False

    def _notice(
        self, seen: Sighting, look: Look, now: float, *, unbroken: bool
    ) -> tuple[Sighting, list[Event]]:
        news, status = LogNews(seen), None
        with suppress(Exception):
            binder = Binder.of(self.endpoint, look)
            status = binder.reader.status_of(binder.agent) if binder else None
            if binder and (log := binder.bound()):
                news = read_on(log, seen, busy=look.reading.activity == "busy")
                news = news._replace(last=of_this_run(news.last, binder.agent.since))
                if shown := end_on_screen(log, news.last, look):
                    news = news.ended_by(shown)
                if look.reading.dialog:
                    look = replace(look, reading=with_call(look.reading, log.pending_calls()))
        reading = with_log(look.reading, news.last, now, status, time.monotonic() - self._moved)
        if reading.activity == "gone":  # It lives, so it has only been put in the background.
            reading = replace(reading, activity="unknown")
        seen, found = notice(news, reading, now, stirred=self._stirred, unbroken=unbroken)
        if news.ends and self._is_left_to_a_person(news.ends[-1]):
            last = len(news.ends) - 1
            found[last] = replace(found[last], needs_person=True)
        self._stirred = False
        self.unsettled = seen.activity == "idle" and (seen.turn_open or news.undecided)
        return seen, found

    def _is_left_to_a_person(self, end: LogEvent) -> bool:
        """For a failure that holds what is stored, `queue_held` says whether it needs one."""
        if end.kind != "failed":
            return False
        journal, key, when = self._setup.journal, self.endpoint.key, end.time or time.time()
        outbox = Outbox(journal)
        head = outbox.head(key)
        if outbox.in_state("running", key) or (head and journal.get(head.id).receipt.time < when):
            return False
        return not events.was_held(journal.database, key, when)

    def _commit(self, seen: Sighting, found: Sequence[Event], *, keep: bool) -> None:
        journal, key = self._setup.journal, self.endpoint.key
        known_as = by_pane(self._setup).get(key) if found else None
        with journal.database.transaction(synced=bool(found)):
            launch = launches.latest_in(journal, key) if found else None
            ours = launch and (launch.run.may_be(seen.run) or launch.replaced == seen.run)
            name = launch.name if launch and ours else None
            name = known_as[0].alias.name if known_as else name
            for event in found:
                events.record(
                    journal.database, replace(event, target=key, name=name, harness=seen.harness)
                )
            sightings.save(journal, self._server, key, seen if keep else None)
        self.seen = seen if keep else None


def _content(look: Look) -> object:
    return look.reading.layout.history, look.reading.text


def _departure(seen: Sighting, look: Look) -> Reason | None:
    run, reading = seen.run, look.reading
    if look.capture.identity != run.pane:
        return Reason.PANE_REPLACED
    if run.pid is None:
        ended = reading.activity == "gone" or reading.harness not in (None, seen.harness)
    else:
        ended = look.occupant != run and not run.lives()
    if not ended:
        return None
    return Reason.AGENT_GONE if reading.activity == "gone" else Reason.PANE_REPLACED


def notice(
    news: LogNews, reading: Reading, now: float, *, stirred: bool, unbroken: bool
) -> tuple[Sighting, list[Event]]:
    """`stirred`: the conversation or the draft changed. `unbroken`: the last look was just now."""
    seen, activity = news.sighting, reading.activity
    events = [turn_end(end) for end in news.ends]
    if activity != seen.activity or news.ends:
        seen = replace(seen, activity=activity, since=now, noticed=now, overdue=0)
    elif stirred and activity != "busy":
        seen = replace(seen, noticed=now, overdue=0)
    if not unbroken:
        seen = replace(seen, since=None)

    stood = now - seen.noticed >= (_UNENDED_SECONDS if news.bound else GAP_SECONDS)
    if news.bound and not is_running(news.last):
        seen = replace(seen, turn_open=False)
    elif activity == "busy":
        seen = replace(seen, turn_open=True)
    elif activity == "idle" and seen.turn_open and stood:
        seen = replace(seen, turn_open=False, accounted=now)
        detail = "The turn has ended. There is no session log to say whether it succeeded."
        events.append(Event(kind="turn_finished", detail=detail, data={"source": "screen"}))

    if activity != "unknown":
        dialog = (reading.dialog.id or reading.dialog.kind) if reading.dialog else "unseen"
        if activity != "blocked":
            seen = replace(seen, dialog=None)
        elif seen.dialog != dialog and on_screen(seen.dialog or "") != dialog:
            # The log may name a dialog's tool call later than the screen shows it.
            if seen.dialog != on_screen(dialog):
                events.append(_dialog_opened(reading))
            seen = replace(seen, dialog=dialog)
    return seen, events


def turn_end(end: LogEvent) -> Event:
    details = {"finished": "The turn has finished.", "interrupted": "The turn was interrupted."}
    detail = failure_cause(end) if end.kind == "failed" else details[end.kind]
    data: dict[str, object] = {"source": "log"}
    if end.kind == "failed":
        data |= {"cause": end.cause or "other", "retry_at": end.retry_at}
    return Event(kind=f"turn_{end.kind}", detail=detail, data=data)


def too_long(seen: Sighting, limits: WatchConfig, now: float) -> Event | None:
    """Due at the limit, and again each time that the wait has doubled."""
    word, limit = ("busy", limits.busy) if seen.activity == "busy" else ("quiet", limits.quiet)
    seconds = now - seen.noticed
    due = 2 * (seen.reported - seen.noticed) if seen.overdue else limit
    if not limit or seconds < max(due, limit):
        return None
    return Event(
        kind=f"{word}_too_long",
        detail=f"The agent has been {word} for {seconds:.0f} s. See it with "
        "`fm-deliver peek TARGET`.",
        needs_person=seen.activity != "idle",
        data={"activity": seen.activity, "seconds": round(seconds), "count": seen.overdue + 1},
    )


def _dialog_opened(reading: Reading) -> Event:
    event = Event(kind="dialog_opened", detail="A dialog waits for an answer.", needs_person=True)
    if dialog := reading.dialog:
        data = {"dialog": json.decode(json.encode(dialog))}
        detail = f"{event.detail} It asks: {dialog.question}" if dialog.question else event.detail
        return replace(event, detail=detail, data=data)
    return event
