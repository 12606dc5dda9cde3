"""The loop of `watch`. What it does on each round is up to its duties."""

import threading
from collections.abc import Callable
from contextlib import ExitStack

from fm_deliver.api.setup import Setup
from fm_deliver.delivery.presence import watching
from fm_deliver.fleet.observation import Observation
from fm_deliver.fleet.plugin_duties import AliasExcuse, plugin_duties
from fm_deliver.fleet.servers import Servers
from fm_deliver.fleet.stored_delivery import StoredDelivery
from fm_deliver.fleet.watched_pane import QuietExcuse
from fm_deliver.fleet.when_claims import KilledWhens
from fm_deliver.model.duty import Duty
from fm_deliver.model.receipt import Receipt

_ROUND_SECONDS = 0.1


def watch(
    report: Callable[[Receipt], None] | None = None,
    *,
    once: bool = False,
    stop: threading.Event | None = None,
    setup: Setup | None = None,
) -> None:
    """Deliver stored messages and record events, until `stop` is set or, with `once`, for one pass.

    `report` gets the receipt of each message that arrives or can't go on. It is called from other
    threads, one call at a time, and must not send to that message's pane or cancel for it.
    """
    setup, stop = setup or Setup(), stop or threading.Event()
    turn = threading.Lock()

    def report_in_turn(receipt: Receipt) -> None:
        if report:
            with turn:
                report(receipt)

    duties = _duties(setup, report_in_turn, once=once)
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


def _duties(setup: Setup, report: Callable[[Receipt], None], *, once: bool) -> list[Duty]:
    """All that a watch does. A duty records events of any kind with `delivery.events.record`."""
    servers = Servers(setup)
    quiet_excuses: list[QuietExcuse] = [AliasExcuse(setup.registry)]
    return [
        StoredDelivery(setup, servers, report, once=once),
        Observation(setup, servers, quiet_excuses, once=once),
        KilledWhens(setup.journal),
        *plugin_duties(setup, once=once),
    ]
