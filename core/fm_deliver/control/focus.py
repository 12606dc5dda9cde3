"""Showing a pane to the person at its multiplexer."""

import time

from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import ms_since
from fm_deliver.model.result import Result
from fm_deliver.places.endpoint import Endpoint


def focus(endpoint: Endpoint) -> Result:
    started = time.monotonic()
    endpoint.backend.focus(endpoint.address)
    return Result(
        outcome="done",
        reason=Reason.FOCUSED,
        target=endpoint.target,
        elapsed_ms=ms_since(started),
        detail="The pane has the focus.",
    )
