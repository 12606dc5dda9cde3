import click

from fm_deliver.cli import options, output


@click.command("state")
@options.target
@options.host
@options.explain
@options.json
def command(target: str, harness: str | None, host: str | None, explain: bool, json: bool) -> None:
    """Say what an agent is doing, and what its composer holds.

    \b
    Example:
      fm-deliver state %3 --explain
    """
    pane = options.pane(target, harness, host)
    reading = pane.read()
    output.reading({"target": reading.target or pane.target}, reading, json, explain)
