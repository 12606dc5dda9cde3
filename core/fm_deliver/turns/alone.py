"""Whether an agent is the only one of its kind in its directory."""

from contextlib import suppress

import psutil

from fm_deliver.composer.identify import is_agent
from fm_deliver.model.capture import Process
from fm_deliver.model.harness import Harness


def is_alone(pid: int, cwd: str, harness: Harness) -> bool:
    """Only those on other terminals count: an agent has helpers, and may have a daemon."""
    own = psutil.Process(pid).terminal()
    for other in psutil.process_iter():
        with suppress(psutil.Error):
            if other.cwd() == cwd and other.terminal() not in (own, None):
                process = Process(argv=tuple(other.cmdline()), executable=other.exe())
                if is_agent(process, harness):
                    return False
    return True
