"""The loop of `watch`. What it does on each round is up to its duties."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Protocol

from fm_deliver.api.setup import Setup
from fm_deliver.delivery.presence import watching
from fm_deliver.fleet.stored_delivery import StoredDelivery
from fm_deliver.model.receipt import Receipt

_ROUND_SECONDS = 0.1


class Duty(Protocol):
    def tick(self) -> None:
        """Start what is due, and return at once. An exception ends the watch."""

    def finish(self) -> None:
        """Wait for the work that is under way, and start no more."""


def watch(
    report: Callable[[Receipt], None] | None = None,
    *,
    once: bool = False,
    stop: threading.Event | None = None,
    setup: Setup | None = None,
) -> None:
    """Deliver stored messages until `stop` is set or, with `once`, those that can go in now.

    `report` gets the receipt of each that arrives or can't go on. It is called from other
    threads, one call at a time, and must not send to that message's pane or cancel for it.
    """
    setup, stop = setup or Setup(), stop or threading.Event()
    turn = threading.Lock()

    def report_in_turn(receipt: Receipt) -> None:
        if report:
            with turn:
                report(receipt)

    duties: list[Duty] = [StoredDelivery(setup, report_in_turn, once=once)]
    with ExitStack() as stack:
        if not once:
            stack.enter_context(watching(setup.state))
        for duty in duties:
            stack.callback(duty.finish)
        while True:
            for duty in duties:
                duty.tick()
            if once or stop.wait(_ROUND_SECONDS):
                return
