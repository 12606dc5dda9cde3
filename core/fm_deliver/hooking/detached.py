"""Waiting for a lead that would stand still while its hook runs, and waking it by its channel."""

import os
from collections.abc import Iterator
from contextlib import suppress

import msgspec
import psutil

from fm_deliver.composer.identify import is_agent
from fm_deliver.hooking.lead import Lead, is_alive
from fm_deliver.hooking.waking import await_news
from fm_deliver.journal import events
from fm_deliver.model.capture import Process
from fm_deliver.model.errors import InputError
from fm_deliver.model.event import Event
from fm_deliver.model.harness import Harness
from fm_deliver.model.reasons import Reason
from fm_deliver.places.setup import Setup
from fm_deliver.places.survey import survey
from fm_deliver.plugin.process_table import command_of, terminal_of
from fm_deliver.plugin.processes import foreground_of, start_of
from fm_deliver.sending.channel import say
from fm_deliver.turns.binding import bound_log

_CHANNEL_SECONDS = 60


def lead_in(given: bytes) -> Lead:
    try:
        return msgspec.json.decode(given, type=Lead)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        detail = f"The input is not what the hook passes on to itself ({error})."
        raise InputError(Reason.BAD_ARGUMENT, f"{detail} Nobody was woken.") from None


def serve(setup: Setup, lead: Lead) -> None:
    harness = setup.registry.harness(lead.harness)
    windows = _windows(setup, harness, lead)

    def lives() -> bool:
        return bool(windows) and lead.lives() and all(map(is_alive, windows))

    def wake(text: str) -> bool:
        rules, process = harness.past_draft.channel, lead.process
        # A conversation that its window has left would work on with nobody looking.
        if not (rules and process.pid and process.executable and lead.session):
            return False
        if not _windows(setup, harness, lead):
            return False
        if say(rules, process.executable, process.pid, lead.session, text, _CHANNEL_SECONDS):
            return True
        detail = f"The hook could not wake a lead {harness.name}. Update that agent."
        stuck = Event(
            kind="digest_stuck", reason=Reason.UNSUPPORTED, detail=detail, needs_person=True
        )
        events.record(setup.journal.database, stuck, key=f"waking {lead.name}")
        return False

    await_news(setup, lead, lives, wake)


def _windows(setup: Setup, harness: Harness, lead: Lead) -> list[Process]:
    """The processes that may be showing the conversation. One that is shared outlives them."""
    if lead.process.pid and foreground_of(lead.process.pid):
        return [lead.process]
    others: set[int | None] = set()
    for endpoint, look in survey(setup, remembered=True)[0]:
        if look.reading.harness == harness.name and (log := bound_log(endpoint, look)):
            if log.session == lead.session and look.occupant.pid:
                return [Process(argv=(), pid=look.occupant.pid, started=look.occupant.started)]
            others |= {each.pid for each in look.capture.foreground or ()}
    found = {each: cwd for each, cwd in _on_terminals(harness) if each.pid not in others}
    return [each for each, cwd in found.items() if cwd == os.path.realpath(lead.cwd or "/")]


def _on_terminals(harness: Harness) -> Iterator[tuple[Process, str]]:
    for each in psutil.process_iter():
        with suppress(psutil.Error):
            if is_agent(Process(argv=tuple(command_of(each))), harness) and terminal_of(each.pid):
                yield Process(argv=(), pid=each.pid, started=start_of(each.pid)), each.cwd()
