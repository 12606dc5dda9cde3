"""Waiting until a lead's workers have something to tell it.

A wake is only an offer. The next turn's end finds its heading in the lead's session log, and only
then are its events acknowledged. Each end of a turn uses up what a message has paid for, so agents
that send nothing more come to rest.
"""

import mmap
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress

from msgspec.structs import replace

from fm_deliver.fleet.digest import digest_text
from fm_deliver.fleet.duties import Servers
from fm_deliver.fleet.observer import Observation
from fm_deliver.fleet.watch import AliasExcuse
from fm_deliver.hooking.choosing import is_chosen
from fm_deliver.hooking.installing import note_of
from fm_deliver.hooking.lead import Lead
from fm_deliver.journal import events, sightings, workers
from fm_deliver.journal.outbox import Outbox
from fm_deliver.journal.workers import Worker
from fm_deliver.model.errors import Error
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason
from fm_deliver.places.find import locate
from fm_deliver.places.locks import lock
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import looks
from fm_deliver.sending import chosen_lead
from fm_deliver.sending.chosen_lead import ChosenLead

MOST_TRIES = 3
REST_SECONDS = 15
"""A worker that is idle for this long, with nothing stored for it, has no work of the lead's."""
LOG_LAG_SECONDS = 3
_HANDOVER_SECONDS = 3
"""An earlier hook that has just run out of workers lets go within this time."""
_ROUND_SECONDS = 0.25
_ENDS = ("turn_finished", "turn_failed", "turn_interrupted")


def await_news(
    setup: Setup, lead: Lead, lives: Callable[[], bool], wake: Callable[[str], bool] | None = None
) -> str | None:
    """None if the lead has ended, has no work out, or has an earlier hook waiting for it.

    With `wake`, each text goes to that. It says whether the lead has it, and the waiting goes on.
    """
    lives = _until_uninstalled(setup, lead, lives)
    with ExitStack() as held:
        try:
            deadline = time.monotonic() + _HANDOVER_SECONDS
            held.enter_context(lock(setup.state, f"the hook of {lead.name}", deadline))
        except Error as error:
            if error.reason is not Reason.LOCKED:
                raise
            return None
        _settle_last_offer(setup, lead)
        observation = Observation(setup, Servers(setup), [AliasExcuse(setup)], once=False)
        held.callback(observation.finish)
        for text in _offers(setup, lead, lives, observation):
            if wake is None:
                return text
            if not wake(text):
                break
            workers.confirm(setup.journal.database, lead.name)
    return None


def _until_uninstalled(setup: Setup, lead: Lead, lives: Callable[[], bool]) -> Callable[[], bool]:
    """No agent ends a hook that is already waiting. One that was added by hand has no note."""
    rules = setup.registry.harness(lead.harness).hook
    if rules and (note := note_of(setup, rules)).exists():
        return lambda: note.exists() and lives()
    return lives


def _offers(
    setup: Setup, lead: Lead, lives: Callable[[], bool], observation: Observation
) -> Iterator[str]:
    database, began, read = setup.journal.database, time.time(), None
    chosen, is_it = None, False
    while lives():
        if (latest := chosen_lead.read(setup)) != chosen:
            chosen, is_it, read = latest, is_chosen(setup, lead, latest), None
        if not ((team := workers.of(database, lead.name)) or is_it):
            return
        observation.tick()
        resting = [each for each in team if _rests(setup, each, began)]
        # The events are read after the rest, so that none comes between the two.
        if (now := (workers.newest_event(database), team)) != read:
            read = now
            with database.transaction(synced=True):  # An event is either in both steps, or neither.
                if chosen and is_it:
                    _enlist(setup, lead, chosen)
                text = _offer(setup, workers.of(database, lead.name))
            if text:
                yield text
                continue
        for worker in resting:
            if _has_a_draft(setup, worker):  # It may be keeping the lead's work out.
                workers.add(database, replace(worker, owed=0))
            else:
                workers.forget(database, worker)
        time.sleep(_ROUND_SECONDS)


def _enlist(setup: Setup, lead: Lead, chosen: ChosenLead) -> None:
    """Each agent with news becomes a worker. The lead's own turns would wake it for ever."""
    database = setup.journal.database
    known = {chosen.pane, *(each.pane for each in workers.of(database, lead.name))}
    unheard = events.unacknowledged(database, chosen.consumer)
    for event in filter(_is_news, unheard):
        if event.target and event.target not in known:
            known.add(event.target)
            worker = Worker(lead=lead.name, pane=event.target, since=0, owed=1, heard=event.seq - 1)
            workers.add(database, worker)
    if unheard:
        events.acknowledge(database, chosen.consumer, unheard[-1].seq)


def _offer(setup: Setup, team: list[Worker]) -> str | None:
    if not team:
        return None
    database = setup.journal.database
    unheard = events.unacknowledged(database, "", after=min(each.heard for each in team))
    told, offers = [], []
    for worker in team:
        if news := _news(setup, worker, unheard):
            told += news
            offers.append(replace(worker, offered=news[-1].seq, pays=_worth(news)))
    if not told:
        return None
    workers.offer(database, offers)
    told.sort(key=lambda event: event.seq)
    return f"{_heading(told[-1].seq)}\n{digest_text(told)}"


def _news(setup: Setup, worker: Worker, unheard: list[Event]) -> list[Event]:
    own = [each for each in unheard if each.target == worker.pane and each.seq > worker.heard]
    seen = sightings.of_pane(setup.journal, worker.pane)
    # An event may be recorded long after its turn has ended, even after the lead's message.
    current = seen is None or seen.accounted >= worker.since
    last_end = [each for each in own if each.kind in _ENDS and current][-1:]
    others = [each for each in own if each.kind not in _ENDS and _is_news(each)]
    return sorted([*last_end, *others], key=lambda event: event.seq)


def _is_news(event: Event) -> bool:
    needs_help = event.needs_person and event.kind != "digest_stuck"
    return event.kind in _ENDS or needs_help or _has_gone(event)


def _worth(news: list[Event]) -> int:
    return int(any(each.kind in _ENDS or _has_gone(each) for each in news))


def _has_gone(event: Event) -> bool:
    return event.kind == "agent_gone" and event.reason != Reason.RELAUNCHING


def _rests(setup: Setup, worker: Worker, observed_since: float) -> bool:
    seen = sightings.of_pane(setup.journal, worker.pane)
    if seen and (seen.activity != "idle" or seen.turn_open):
        return False
    stirred = max(observed_since, worker.time, seen.noticed if seen else 0)
    if time.time() - stirred < REST_SECONDS:
        return False
    return worker.pane not in Outbox(setup.journal).panes_to_serve()


def _has_a_draft(setup: Setup, worker: Worker) -> bool:
    with suppress(Error):
        return locate(setup, worker.pane).look().reading.composer == "pending"
    return False


def _settle_last_offer(setup: Setup, lead: Lead) -> None:
    team = workers.of(setup.journal.database, lead.name)
    if not (open_offers := [each for each in team if each.offered > each.heard]):
        return
    heading = _heading(max(each.offered for each in open_offers))
    if min(each.tries for each in open_offers) >= MOST_TRIES or _was_logged(lead, heading):
        workers.confirm(setup.journal.database, lead.name)


def _heading(seq: int) -> str:
    return f"News of the agents that you gave work to, up to event {seq}."


def _was_logged(lead: Lead, heading: str) -> bool:
    """True also of a lead that keeps no log, since nothing will ever tell."""
    if lead.transcript is None:
        return True
    for waited in looks(0.2, stoppable=False):
        try:
            with open(lead.transcript, "rb") as file:
                log = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except (OSError, ValueError):
            return True
        with log:
            if log.rfind(heading.encode()) >= 0:
                return True
        if waited >= LOG_LAG_SECONDS:
            break
    return False
