"""The log that `reply` and `transcript` read: the running agent's, or that of the last one."""

import os
from contextlib import suppress

from fm_deliver.control.relaunch import origin_of
from fm_deliver.journal.launches import Changes, Origin
from fm_deliver.model.errors import Error
from fm_deliver.model.session_log import RunningAgent, SessionLog
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.names import launch_in
from fm_deliver.turns.binding import reader_of
from fm_deliver.turns.conversation import log_of
from fm_deliver.turns.tracker import Tracker


def pane_log(endpoint: Endpoint, tracker: Tracker) -> SessionLog:
    """Raises to say why there is none."""
    if tracker.reading.activity == "gone" and (log := _left_behind(endpoint)):
        return log
    return log_of(endpoint, tracker)


def _left_behind(endpoint: Endpoint) -> SessionLog | None:
    """The conversation that `relaunch --resume` would go on with."""
    with suppress(Error):
        look, journal = endpoint.look(), endpoint.journal
        launch = launch_in(journal, endpoint, look)
        origin = origin_of(endpoint, journal, look, launch, Changes(resume=True, args=()))
        reader = reader_of(endpoint.registry.harness(origin.profile.harness))
        if reader and origin.log:
            log = reader(origin.log)
            return None if _may_have_a_successor(endpoint, origin, log, look.capture.cwd) else log
    return None


def _may_have_a_successor(
    endpoint: Endpoint, origin: Origin, log: SessionLog, folder: str | None
) -> bool:
    """An agent that a person has started and left in that pane since then is on no record."""
    folders = {os.path.realpath(each) for each in (origin.profile.cwd, folder) if each}
    with suppress(Exception):  # A reader is a plugin.
        since = ((last := log.last()) and last.time) or 0
        readers = filter(None, map(reader_of, endpoint.registry.harnesses.values()))
        for reader in readers:
            for cwd in folders:
                agent = RunningAgent(processes=(), cwd=cwd, env=origin.env, since=since)
                with suppress(OSError):
                    lasts = (each.last() for each in reader.candidates(agent))
                    if any(last and (last.time or 0) > since for last in lasts):
                        return True
        return False
    return True
