"""Whether an agent is the only one of its kind in its directory."""

from contextlib import suppress

import psutil

from fm_deliver.composer.identify import is_agent
from fm_deliver.model.capture import Process
from fm_deliver.model.harness import Harness
from fm_deliver.plugin.process_table import command_of
from fm_deliver.plugin.processes import foreground_of


def is_alone(pid: int, cwd: str, harness: Harness) -> bool:
    """Only those on other terminals count: an agent has helpers, and may have a daemon."""
    for other in psutil.process_iter():
        with suppress(psutil.Error, SystemError):
            if other.cwd() == cwd:
                process = Process(argv=tuple(command_of(other)), executable=other.exe())
                terminal = foreground_of(other.pid) if is_agent(process, harness) else None
                if terminal and all(each.pid != pid for each in terminal):
                    return False
    return True
