"""Which processes have a terminal's keyboard."""

from fm_deliver.model.capture import Process


def foreground_of(pid: int) -> tuple[Process, ...] | None:
    """The foreground process group of the terminal that `pid` runs on, or None if unknown."""
    raise NotImplementedError
