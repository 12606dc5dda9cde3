"""Typed text that a running turn keeps out, such as a slash command, goes in when that ends."""

import time
from collections.abc import Callable

from fm_deliver.api.pane import attach
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import is_called_off

LONGEST_WAIT_SECONDS = 3600


def outwait_turn(
    setup: Setup, target: str, attempt: Callable[[], Receipt], tell: Callable[[str], None]
) -> Receipt:
    """Between attempts the pane is not locked, so doorbells and keys still get through.

    A dialog ends the waiting, since the caller may be the one who has to answer it.
    """
    deadline, receipt = time.monotonic() + LONGEST_WAIT_SECONDS, attempt()
    if _met_a_turn(receipt) and setup.config.send.when_busy != "refuse":
        tell(f"{target} is busy. Nothing is sent yet. Waiting for its turn to end.")
        while _met_a_turn(receipt) and (left := deadline - time.monotonic()) > 0:
            try:
                attach(target, setup=setup).wait("idle", timeout=left)
            except Error:
                break
            if is_called_off():
                break
            receipt = attempt()
    return receipt


def _met_a_turn(receipt: Receipt) -> bool:
    return receipt.outcome == "deferred" and receipt.reason is Reason.BUSY
