"""Whether a pane is the one from which we were run."""

from collections.abc import Collection
from contextlib import suppress

import psutil

from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.model.capture import Capture

Process = tuple[int, float]
"""An id and a start time, which on another host stand for no process."""


def callers() -> tuple[Process, ...]:
    """This process and its ancestors."""
    found, own = [], psutil.Process()
    with suppress(psutil.Error):
        for process in (own, *own.parents()):
            found.append((process.pid, process.create_time()))
    return tuple(found)


def is_own(
    endpoint: Endpoint, lineage: Collection[Process], capture: Capture | None = None
) -> bool:
    if endpoint.backend.own_pane() == endpoint.address:
        return True
    # An agent may hide the variables that name its pane from what it runs.
    for process in (capture or endpoint.backend.capture(endpoint.address)).foreground or ():
        with suppress(psutil.Error):
            if process.pid and (process.pid, psutil.Process(process.pid).create_time()) in lineage:
                return True
    return False
