"""Whether the agent that a stored message was meant for is in its pane, away, or lost."""

import time
from typing import NamedTuple

from msgspec.structs import replace

from fm_deliver.journal import launches
from fm_deliver.journal.launches import Launch
from fm_deliver.journal.messages import Entry, Journal
from fm_deliver.journal.outbox import Addressee, Outbox, Stored
from fm_deliver.model.errors import Error, JournalError
from fm_deliver.model.reasons import Reason
from fm_deliver.places import names
from fm_deliver.places.endpoint import Endpoint, Look, backend_of
from fm_deliver.places.locks import lock
from fm_deliver.places.setup import Setup


class Here(NamedTuple):
    endpoint: Endpoint
    look: Look
    addressee: Addressee
    """As it is known now, after any relaunch."""


class Away(NamedTuple):
    reason: Reason


class Lost(NamedTuple):
    reason: Reason


class BoundEndpoint(Endpoint):
    """Each look fails if it shows a stranger, and every write rests on a look."""

    def __init__(self, here: Here) -> None:
        vars(self).update(vars(here.endpoint))
        self._addressee = here.addressee

    def look(self, harness: str | None = None) -> Look:
        look = super().look(harness)
        if look.reading.activity != "gone" and not _shows(self._addressee, look):
            raise Error(Reason.PANE_REPLACED, "Another program is in that pane now.")
        return look


def endpoint_of(setup: Setup, entry: Entry, addressee: Addressee) -> Endpoint:
    target, backend = backend_of(setup.registry, entry.pane)
    endpoint = Endpoint(setup, target, backend, addressee.harness if addressee.named else None)
    endpoint.target = entry.receipt.target
    return endpoint


def addressee_in(journal: Journal, endpoint: Endpoint, *, task: bool = False) -> Addressee:
    """Who a message is meant for if it is sent now."""
    last = launches.latest_in(journal, endpoint.key)
    look = endpoint.look()
    if last and last.pending and last.replaced and names.holds(last, look):
        return Addressee(run=last.replaced, harness=last.pending.origin.profile.harness)
    if look.reading.activity == "gone" or look.reading.reason is Reason.NO_AGENT:
        if task and (ahead := Outbox(journal).first_task(endpoint.key)):
            return ahead.addressee  # They wait for a relaunch together.
        raise Error(look.reading.reason, "No agent runs there, so nothing was stored.")
    return Addressee(run=look.occupant, harness=look.reading.harness, named=bool(endpoint.harness))


def seek(setup: Setup, entry: Entry, stored: Stored) -> Here | Away | Lost:
    """A task outlasts its agent, for as long as the pane is there."""
    journal, addressee = setup.journal, stored.addressee
    last = launches.latest_in(journal, entry.pane)
    if last and (run := launches.successor(journal, entry.pane, addressee.run)):
        addressee = Addressee(run=run, harness=last.profile.harness)
    relaunch = last if last and last.pending and last.replaced == addressee.run else None
    if relaunch and _is_running(journal, relaunch):
        return Away(Reason.RELAUNCHING)
    try:
        endpoint = endpoint_of(setup, entry, addressee)
        look = endpoint.look()
        found = _judge(endpoint, look, addressee, relaunch)
        if stored.task and isinstance(found, Lost) and look.capture.identity == addressee.run.pane:
            found = Away(found.reason)
    except JournalError:
        raise
    except Error as error:
        ended = addressee.run.pid and not addressee.run.lives()
        lost = error.reason is Reason.NO_PANE or (error.reason is Reason.NO_SERVER and ended)
        found = Lost(error.reason) if lost else Away(error.reason)
    return found if launches.latest_in(journal, entry.pane) == last else Away(Reason.RELAUNCHING)


def _judge(
    endpoint: Endpoint, look: Look, addressee: Addressee, unfinished: Launch | None
) -> Here | Away | Lost:
    gone = look.reading.activity == "gone"
    if unfinished and look.occupant.pid and names.has_begun(unfinished, look):
        addressee = Addressee(run=look.occupant)
    if _shows(addressee, look) and not gone:
        run = addressee.run if addressee.run.pid else look.occupant
        harness = look.reading.harness or addressee.harness
        return Here(endpoint, look, replace(addressee, run=run, harness=harness))
    if unfinished and names.holds(unfinished, look):
        return Away(Reason.RELAUNCHING)
    same_pane = look.capture.identity == addressee.run.pane
    if same_pane and addressee.run.lives():
        return Away(Reason.SUSPENDED)
    return Lost(look.reading.reason if gone and same_pane else Reason.PANE_REPLACED)


def _shows(addressee: Addressee, look: Look) -> bool:
    run = addressee.run
    if look.capture.identity != run.pane:
        return False
    if run.pid:
        running = look.capture.foreground or ()
        return any((process.pid, process.started) == (run.pid, run.started) for process in running)
    # With no process to go by, only the kind of agent tells a stranger.
    same_kind = look.occupant.pid is None and look.reading.harness in (None, addressee.harness)
    return addressee.harness is None or same_kind


def _is_running(journal: Journal, relaunch: Launch) -> bool:
    try:
        with lock(journal.database.state, f"the relaunch of {relaunch.pane}", time.monotonic()):
            return False
    except JournalError:
        raise
    except Error:
        return True
