import click

from fm_deliver.api.pane import attach
from fm_deliver.cli import options, output


@click.command("state")
@options.target
@options.explain
@options.json
def command(target: str, harness: str | None, explain: bool, json: bool) -> None:
    """Say what an agent is doing, and what its composer holds.

    \b
    Example:
      fm-deliver state %3 --explain
    """
    pane = attach(target, harness=harness, setup=options.load_setup())
    output.reading({"target": pane.target}, pane.read(), json, explain)
