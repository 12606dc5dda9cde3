"""The agent that has called its hook."""

from msgspec import Struct

from fm_deliver.model.capture import Process
from fm_deliver.plugin.processes import start_of


class Lead(Struct, frozen=True, kw_only=True):
    name: str
    """What the journal knows it by."""
    harness: str
    process: Process
    """The one that has run the hook. It may serve other conversations too."""
    session: str | None
    transcript: str | None
    """The path of its session log."""
    cwd: str | None

    def lives(self) -> bool:
        return is_alive(self.process)


def is_alive(process: Process) -> bool:
    return process.pid is not None and start_of(process.pid) == process.started
