"""The line that tells a receiver who wrote, and how to reply."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from fm_deliver import turns
from fm_deliver.journal import launches
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import Request, clean, digest_of
from fm_deliver.places import names
from fm_deliver.places.find import locate
from fm_deliver.places.setup import Setup
from fm_deliver.places.targets import surrounding_backend

_LONGEST_NAME = 100


def signed(
    request: Request, sender: str, setup: Setup, *, remote: bool, asking: bool = False
) -> Request:
    """`remote` says that the receiver is on another host. An asker collects the reply itself."""
    if not (sender.strip() and sender.isprintable() and len(sender) <= _LONGEST_NAME):
        raise InputError(
            Reason.BAD_ARGUMENT, f"A sender's name is 1 to {_LONGEST_NAME} printable characters."
        )
    if request.command:
        raise InputError(Reason.BAD_ARGUMENT, "A command can't have a sender. Leave one out.")
    how = "who has no pane to reply to"
    if asking:
        how = "who reads your reply here"
    elif address := _reply_address(setup, sender):
        host = ["--host", os.uname().nodename] if remote else []
        how = f'to reply, run: {shlex.join(["fm-deliver", "send", *host, address])} "TEXT"'
    return replace(
        request,
        signed_by=sender,
        text=clean(f"From {sender} ({how}):\n{request.text}"),
        digest=digest_of(f"From {sender}:\n{request.text}"),
    )


def _reply_address(setup: Setup, sender: str) -> str | None:
    """The agent that has that name, else the one in whose pane we run."""
    registry = setup.registry
    with suppress(Error):
        launch = launches.latest_named(setup.journal, sender)
        if launch and names.pane_of(setup, launch):
            return sender
    with suppress(Error):
        if name := surrounding_backend(registry):
            own = list(_own_panes(setup, name))
            return own[0] if len(own) == 1 else None
    return None


def _own_panes(setup: Setup, name: str) -> Iterator[str]:
    backend, caller = setup.registry.backend(name), turns.caller.caller_of(setup.registry)
    shown = [pane.address for pane in backend.panes()] if caller.shared else [backend.own_pane()]
    for address in filter(None, shown):
        with suppress(Error):
            endpoint = locate(setup, f"{name}:{address}")
            look = endpoint.look()
            has_agent = look.reading.harness and look.reading.activity != "gone"
            if has_agent and caller.is_in(endpoint, look):
                yield endpoint.key
