import os
import select
import signal
import stat
import sys
import threading
import time

import click

from fm_deliver.cli import options, output
from fm_deliver.delivery.presence import is_watched
from fm_deliver.fleet.events import (
    DEFAULT_CONSUMER,
    acknowledge,
    check_timeout,
    events,
    follow_events,
)
from fm_deliver.model.errors import NotNowError
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason


@click.command("events")
@click.option(
    "--consumer",
    default=DEFAULT_CONSUMER,
    metavar="NAME",
    help=f"Who is reading. Each name has its own place.  [{DEFAULT_CONSUMER}]",
)
@click.option("--ack", type=int, metavar="SEQ", help="Acknowledge the events up to this one.")
@click.option("--block", is_flag=True, help="Wait until there is an event.")
@click.option("--timeout", type=float, metavar="S", help="Seconds that --block waits.  [no limit]")
@click.option("--follow", is_flag=True, help="Go on printing events as they come.")
@options.json
def command(
    consumer: str, ack: int | None, block: bool, timeout: float | None, follow: bool, json: bool
) -> None:
    """Print the events that a consumer has not acknowledged, oldest first.

    `fm-deliver watch` records them. Reading removes nothing: handle them, and then acknowledge
    the last. With --block or --follow, --ack comes first; alone, it prints no events.

    \b
    Examples:
      fm-deliver events --consumer lead --block --json
      fm-deliver events --consumer lead --ack 42
    """
    if block and follow:
        raise click.UsageError("Give --block or --follow, not both.")
    if timeout is not None and not block:
        raise click.UsageError("--timeout goes with --block.")
    check_timeout(timeout, block=block)
    setup = options.load_setup()
    if ack is not None:
        place = acknowledge(ack, consumer, setup=setup)
        if not (block or follow):
            if json:
                output.as_json({"outcome": "done", "consumer": consumer, "acknowledged": place})
            else:
                output.result(output.harmless(f"{consumer} has acknowledged up to {place}"))
            return
    found = events(consumer, setup=setup)
    if (follow or not found) and not is_watched(setup.state):
        output.tell("No watch is running, so no agent is observed. Start `fm-deliver watch`.")
    if follow:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        for event in follow_events(consumer, stop=_reader_left(), setup=setup):
            _print(event, json)
        return
    if block:
        found = events(consumer, block=True, timeout=timeout, setup=setup)
    if block and not found:
        raise NotNowError(Reason.TIMED_OUT, f"No event came within {timeout:g} s. Wait again.")
    for event in found:
        _print(event, json)


def _print(event: Event, json: bool) -> None:
    if json:
        output.as_json(event)
        return
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(event.time))
    cells = (event.seq, when, event.kind, event.name or event.target, event.id, event.detail)
    output.result("\t".join(output.harmless(cell or "-") for cell in cells))


def _reader_left() -> threading.Event:
    """Set once stdout is a pipe that nobody reads, as after `| head -1`."""
    left = threading.Event()

    def wait(pipe: int) -> None:
        poll = select.poll()
        poll.register(pipe, select.POLLERR | select.POLLHUP)
        poll.poll()
        left.set()

    if sys.stdout and stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode):
        threading.Thread(target=wait, args=(os.dup(sys.stdout.fileno()),), daemon=True).start()
    return left
