"""The one agent that a person has made the lead of all others, with `hook --lead`."""

from contextlib import suppress

import msgspec

from fm_deliver.journal import events, workers
from fm_deliver.model.errors import unusable
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.setup import Setup
from fm_deliver.sending.send import hooks_folder

_FILE = "lead"


class ChosenLead(msgspec.Struct, frozen=True):
    """A pane's address may be used again, so it stands for one run of an agent there."""

    pane: str
    harness: str | None
    pid: int | None
    started: str | None

    @classmethod
    def at(cls, endpoint: Endpoint, look: Look) -> "ChosenLead":
        return cls(endpoint.key, look.reading.harness, look.occupant.pid, look.occupant.started)

    @property
    def consumer(self) -> str:
        return events.own_consumer("lead", self.pane, self.pid, self.started)


def read(setup: Setup) -> ChosenLead | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((hooks_folder(setup) / _FILE).read_bytes(), type=ChosenLead)
    return None


def write(setup: Setup, chosen: ChosenLead | None) -> None:
    path = hooks_folder(setup) / _FILE
    try:
        if chosen is None:
            path.unlink(missing_ok=True)
        elif chosen != read(setup):
            database = setup.journal.database
            if newest := workers.newest_event(database):
                events.acknowledge(database, chosen.consumer, newest)
            path.with_suffix(".new").write_bytes(msgspec.json.encode(chosen))
            path.with_suffix(".new").replace(path)
    except OSError as error:
        raise unusable(setup.state, error) from error
