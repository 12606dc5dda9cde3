"""`state` and `peek`."""

import click

from fm_deliver.api.pane import attach
from fm_deliver.cli import options, output


@click.command("state")
@options.target
@options.host
@options.explain
@options.json
def state_command(
    target: str, harness: str | None, host: str | None, explain: bool, json: bool
) -> None:
    """Show what an agent is doing, and what is in its input box.

    An agent is idle, busy, blocked by a dialog, or gone. If a dialog is open, it shows the question
    and the choices. It types nothing.

    \b
    Example:
      fm-deliver state %3 --explain
    """
    pane = options.pane(target, harness, host)
    reading = pane.read()
    output.reading({"target": reading.target or pane.target}, reading, json, explain)


@click.command("peek")
@options.target
@options.host
@click.option("--styled", is_flag=True, help="Keep the colours.")
@options.json
def peek_command(
    target: str, harness: str | None, host: str | None, styled: bool, json: bool
) -> None:
    """Print what is on a pane's screen.

    \b
    Example:
      fm-deliver peek %3 | tail
    """
    pane = attach(target, harness=harness, host=host, setup=options.load_setup())
    screen = pane.peek(styled=styled)
    if json:
        output.as_json({"target": pane.target, "host": host, "screen": screen})
    else:
        output.result(screen + "\x1b[0m" * styled)
