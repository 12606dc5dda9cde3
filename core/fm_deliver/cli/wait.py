from typing import get_args

import click

from fm_deliver.cli import options, output
from fm_deliver.model.reading import Until


@click.command("wait")
@options.target
@options.host
@click.option(
    "--until", type=click.Choice(get_args(Until)), default="idle", help="The state.  [idle]"
)
@click.option("--timeout", type=float, metavar="S", help="Seconds to wait.  [600]")
@options.json
def command(
    target: str,
    harness: str | None,
    host: str | None,
    until: Until,
    timeout: float | None,
    json: bool,
) -> int:
    """Block until an agent is idle, busy, blocked or gone.

    A failed turn or an agent that has gone is exit 1. The time limit is exit 4, and so is a
    dialog that keeps the agent from becoming idle.

    \b
    Example:
      fm-deliver wait %3 --until idle --timeout 120
    """
    pane = options.pane(target, harness, host)
    return output.verb(pane.wait(until, timeout=timeout), json)
