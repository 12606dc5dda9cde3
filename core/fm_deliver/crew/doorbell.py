"""The doorbell: a short line, harmless twice, that tells a worker to read its inbox.

These functions run on the host that has the pane.
"""

import shlex
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from fm_deliver.api.messages import send
from fm_deliver.api.pane import attach
from fm_deliver.api.setup import Setup
from fm_deliver.crew.inbox import unread
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt

GONE = (Reason.AGENT_GONE, Reason.NO_PANE)
_WAIT_SECONDS = 1


class Unread(Struct, frozen=True):
    name: str
    written: float
    """By the clock of the inbox's host."""


def doorbell(inbox: str) -> str:
    return (
        f": firstmate wrote to your inbox {shlex.quote(Path(inbox).name)}. Read the .msg files in "
        "$FM_TASK_INBOX in order, mark each read if so briefed, act, then move it to handled/."
    )


def ring(
    setup: Setup, inbox: str, target: str, harness: str | None = None, wait: float | None = None
) -> Receipt:
    wait = _WAIT_SECONDS if wait is None else wait
    return send(target, doorbell(inbox), harness=harness, setup=setup, wait=wait, when_busy="auto")


def obstacle(setup: Setup, target: str, harness: str | None = None) -> Reason | None:
    """What a ring would meet now. `busy` is given even for an agent that could queue it."""
    try:
        reading = attach(target, harness=harness, setup=setup).read()
    except Error as error:
        return error.reason
    if reading.composer != "empty":
        return reading.reason
    return Reason.BUSY if reading.activity == "busy" else None


def oldest_unread(setup: Setup, inbox: str) -> Unread | None:
    """A record that has a read receipt, or is marked fire-and-forget, does not count."""
    for record in unread(Path(inbox)):
        if not (record.read or record.fire_and_forget):
            with suppress(FileNotFoundError):
                return Unread(record.path.name, record.path.stat().st_mtime)
    return None


def kept_out_by(rung: Receipt) -> Reason | None:
    """None if the doorbell went in, or may have."""
    return rung.reason if rung.outcome in ("deferred", "failed") else None
