import signal

import click

from fm_deliver.cli import options, output
from fm_deliver.fleet.watching import watch
from fm_deliver.model.receipt import Receipt, gravest


@click.command("watch")
@click.option("--once", is_flag=True, help="Deliver what can go in now, look once, and end.")
@options.json
def command(once: bool, json: bool) -> int:
    """Deliver stored messages as soon as that is safe, and record what agents do.

    `fm-deliver events` prints what it recorded. It never interrupts an agent. It prints the receipt
    of each stored message that arrives, expires, loses its agent or stays unconfirmed. With --once,
    the exit code is that of the gravest report; a message that still waits is no failure.

    \b
    Examples:
      fm-deliver watch
      fm-deliver watch --once --json
    """
    codes: set[int] = set()

    def report(receipt: Receipt) -> None:
        codes.add(output.receipt(receipt, json))

    if not once:
        signal.signal(signal.SIGTERM, _end)
    watch(report, once=once, setup=options.load_setup())
    return gravest(codes)


def _end(*_: object) -> None:
    """Unwinding lets the deliveries that are under way finish."""
    raise SystemExit(0)
