"""Who leads whom: an agent that sends work to a pane is its lead, until that work has ended."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil
from msgspec.structs import replace

from fm_deliver.composer.identify import is_agent
from fm_deliver.journal import sightings, workers
from fm_deliver.journal.outbox import Outbox
from fm_deliver.journal.sightings import Sighting
from fm_deliver.journal.workers import Worker
from fm_deliver.model.capture import Process
from fm_deliver.model.errors import Error
from fm_deliver.model.harness import Harness
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.request import Request
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.find import locate
from fm_deliver.places.waiting import looks
from fm_deliver.plugin.process_table import command_of
from fm_deliver.plugin.processes import start_of
from fm_deliver.plugin.registry import Registry
from fm_deliver.sending import chosen_lead
from fm_deliver.sending.chosen_lead import ChosenLead
from fm_deliver.turns.binding import bound_log
from fm_deliver.turns.caller import Caller, caller_of

_LOG_LAG_SECONDS = 2


class CallingAgent(NamedTuple):
    harness: Harness
    process: Process


def calling_agent(registry: Registry) -> CallingAgent | None:
    """The nearest agent among this process's ancestors."""
    with suppress(psutil.Error):
        for parent in psutil.Process().parents():
            process = Process(argv=tuple(command_of(parent)), pid=parent.pid)
            for harness in registry.harnesses.values():
                if is_agent(process, harness):
                    known = replace(process, started=start_of(parent.pid), executable=parent.exe())
                    return CallingAgent(harness, known)
    return None


def lead_name(harness: Harness, pid: int | None, started: str | None, session: str | None) -> str:
    """A process outlasts a cleared conversation, but one that is shared stands for no one agent."""
    return f"{harness.name} {session if harness.shared.variables else f'{pid} {started}'}"


def noting_the_lead(
    endpoint: Endpoint, send: Callable[[Request], Receipt], request: Request
) -> Receipt:
    """Nothing that goes wrong here changes the receipt."""
    began, heard = time.time(), None
    with suppress(Error):
        heard = workers.newest_event(endpoint.journal.database)
    receipt = send(request)
    if heard is not None and receipt.outcome not in ("deferred", "failed") and not receipt.replayed:
        with suppress(Error, OSError):
            _note(endpoint, receipt, began, heard)
    return receipt


def note_open_work(endpoint: Endpoint, receipt: Receipt) -> None:
    """For a turn that an asker has stopped waiting for, or text that is stored elsewhere."""
    owed = 0 if receipt.outcome == "stored" else 1
    with suppress(Error, OSError):
        _note(endpoint, receipt, time.time(), workers.newest_event(endpoint.journal.database), owed)


def _note(endpoint: Endpoint, receipt: Receipt, began: float, heard: int, owed: int = 0) -> None:
    caller = caller_of(endpoint.registry)
    if not (leads := _names_of(endpoint.registry, caller)):
        return
    journal, look = endpoint.journal, endpoint.look()
    if caller.runs_in(look) or _is_a_reply(endpoint, look, caller):
        return
    taken = _taken_at(endpoint, look, began) if receipt.outcome == "delivered" else None
    # Unless its own turn is known to have begun, a running one and a whole line may end first.
    owed = owed or (1 if taken else 2 + Outbox(journal).waiting().get(endpoint.key, 0))
    with journal.database.transaction():
        _have_it_observed(endpoint, look, began, in_a_turn=receipt.outcome != "stored")
        for lead, session in leads.items():
            worker = Worker(
                lead=lead,
                session=session,
                pane=endpoint.key,
                since=taken or began,
                owed=owed,
                heard=heard,
            )
            workers.add(journal.database, worker)


def _names_of(registry: Registry, caller: Caller) -> dict[str, str | None]:
    """Each name under which the caller's hook may look for its workers, with its conversation."""
    agent = calling_agent(registry)
    harness = agent.harness if agent else registry.harnesses.get(caller.shared or "")
    if not (harness and harness.hook):
        return {}
    if harness.shared.variables:
        ids = caller.sessions or filter(None, map(os.getenv, harness.shared.variables))
        return {lead_name(harness, None, None, id): None for id in ids}
    assert agent
    name = lead_name(harness, agent.process.pid, agent.process.started, None)
    return {name: os.getenv(harness.hook.session_variable)}


def _is_a_reply(endpoint: Endpoint, look: Look, caller: Caller) -> bool:
    """Whether the agent in `look` is waiting for the caller's own work."""
    if chosen_lead.read(endpoint.setup) == ChosenLead.at(endpoint, look):
        return True
    for lead in names_in(endpoint, look):
        for worker in workers.of(endpoint.journal.database, lead):
            with suppress(Error):
                if caller.is_in(locate(endpoint.setup, worker.pane)):
                    return True
    return False


def names_in(endpoint: Endpoint, look: Look) -> set[str]:
    """Each name that the agent in `look` may have as a lead."""
    if not look.reading.harness:
        return set()
    harness, run = endpoint.registry.harness(look.reading.harness), look.occupant
    log = bound_log(endpoint, look) if harness.shared.variables else None
    processes = {(each.pid, each.started) for each in look.capture.foreground or ()}
    return {
        lead_name(harness, pid, started, log.session if log else None)
        for pid, started in processes | {(run.pid, run.started)}
    }


def _taken_at(endpoint: Endpoint, look: Look, began: float) -> float | None:
    """The screen often shows a message before the session log does."""
    for waited in looks(0.1, stoppable=False):
        if taken := _logged_at(endpoint, look, began):
            return taken
        if waited >= _LOG_LAG_SECONDS or not _keeps_a_log(endpoint, look):
            break
    return None


def _keeps_a_log(endpoint: Endpoint, look: Look) -> bool:
    name = look.reading.harness
    return bool(name and endpoint.registry.harness(name).log.reader)


def _logged_at(endpoint: Endpoint, look: Look, began: float) -> float | None:
    with suppress(Exception):  # A reader is a plugin.
        if log := bound_log(endpoint, look):
            times = (event.time or 0 for event in log.recent() if event.kind == "message")
            return max((each for each in times if each >= began), default=None)
    return None


def _have_it_observed(endpoint: Endpoint, look: Look, began: float, *, in_a_turn: bool) -> None:
    """The turn may end before anything observes it. Whatever does so later starts from here."""
    if not look.reading.harness:
        return
    seen = sightings.of_pane(endpoint.journal, endpoint.key)
    if not (seen and seen.run.may_be(look.occupant)):
        harness = look.reading.harness
        seen = Sighting(run=look.occupant, harness=harness, noticed=began, accounted=began)
    seen = replace(seen, turn_open=seen.turn_open or in_a_turn)
    server = endpoint.key.removesuffix(endpoint.address)
    sightings.save(endpoint.journal, server, endpoint.key, seen)
