"""A stored message goes nowhere without a watch, so its sender is told if none runs."""

from contextlib import suppress
from typing import TYPE_CHECKING

from fm_deliver.cli import output
from fm_deliver.model.errors import Error

if TYPE_CHECKING:
    from fm_deliver.api.setup import Setup


def warn(host: str | None, setup: "Setup | None") -> None:
    if host is not None:
        from fm_deliver.api.hosts.host import Host

        with suppress(Error):
            if not Host(host).call("watched", bool):
                _tell(f" on {host}", " there")
    elif setup:
        from fm_deliver.delivery.presence import is_watched

        if not is_watched(setup.state):
            _tell()


def _tell(where: str = "", there: str = "") -> None:
    output.tell(
        f"No watch is running{where}, so the message will wait. Start `fm-deliver watch`{there}."
    )
