"""The line that tells a receiver who wrote, and how to reply."""

import os
import shlex
from contextlib import suppress

from fm_deliver.api.setup import Setup
from fm_deliver.api.targets import locate, surrounding_backend
from fm_deliver.control import launches, names
from fm_deliver.delivery.message import clean
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason

_LONGEST_NAME = 100


def signed(
    text: str | bytes, sender: str, setup: Setup | None, *, command: bool, remote: bool
) -> str:
    """`remote` says that the receiver is on another host."""
    if not (sender.strip() and sender.isprintable() and len(sender) <= _LONGEST_NAME):
        raise InputError(
            Reason.BAD_ARGUMENT, f"A sender's name is 1 to {_LONGEST_NAME} printable characters."
        )
    if command:
        raise InputError(Reason.BAD_ARGUMENT, "A command has no sender. Drop --from or --command.")
    body = clean(text)
    address = _reply_address(setup or Setup(), sender)
    if address is None:
        return f"From {sender} (who has no pane to reply to):\n{body}"
    host = ["--host", os.uname().nodename] if remote else []
    reply = shlex.join(["fm-deliver", "send", *host, address])
    return f'From {sender} (to reply, run: {reply} "TEXT"):\n{body}'


def _reply_address(setup: Setup, sender: str) -> str | None:
    """The agent that was launched under that name, else the one in whose pane we run."""
    registry = setup.registry
    with suppress(Error):
        launch = launches.latest_named(setup.journal, sender)
        if launch and names.pane_of(registry, launch):
            return sender
    with suppress(Error):
        name = surrounding_backend(registry)
        if name and (address := registry.backend(name).own_pane()):
            endpoint = locate(setup, f"{name}:{address}")
            reading = endpoint.look().reading
            if reading.harness and reading.activity != "gone":
                return endpoint.key
    return None
