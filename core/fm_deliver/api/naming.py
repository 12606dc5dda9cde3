"""Naming an agent that is running. From then on it is on record, as a launched one is."""

import time

from fm_deliver.api.launch import check_name
from fm_deliver.api.pane import Pane
from fm_deliver.control.relaunch import observed
from fm_deliver.journal import launches
from fm_deliver.journal.launches import Launch
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import ms_since
from fm_deliver.model.request import new_id
from fm_deliver.model.result import Result
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.find import find
from fm_deliver.places.locks import lock
from fm_deliver.places.names import launch_in
from fm_deliver.places.setup import Setup

_LOCK_SECONDS = 10


def name(
    target: str,
    name: str,
    *,
    harness: str | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> Result:
    """Give a running agent a name. This is `attach` and `Pane.name` in one call."""
    return Pane(find(setup or Setup(), target, harness, host)).name(name)


def name_agent(endpoint: Endpoint, name: str) -> Result:
    started, setup, journal = time.monotonic(), endpoint.setup, endpoint.journal
    deadline = started + _LOCK_SECONDS
    with (
        lock(setup.state, f"the name {name}", deadline),
        lock(setup.state, f"the relaunch of {endpoint.key}", deadline),
    ):
        check_name(setup, name, endpoint)
        look = endpoint.look()
        reading = look.reading
        if reading.harness is None or reading.activity == "gone":
            raise Error(reading.reason, "No agent runs there. Start one, and then name it.")
        if launch := launch_in(journal, endpoint, look):
            launches.rename(journal, launch, name)
        else:
            launch = Launch(
                token=new_id(),
                pane=endpoint.key,
                name=name,
                step="started",
                profile=observed(endpoint, look, reading.harness),
                run=look.occupant,
            )
            launches.save(journal, launch)
    return Result(
        outcome="done",
        reason=Reason.NAMED,
        target=endpoint.target,
        harness=reading.harness,
        activity=reading.activity,
        source=reading.source,
        elapsed_ms=ms_since(started),
        detail=f"{reading.harness} is named {name}.",
    )
