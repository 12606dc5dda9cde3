import click

from fm_deliver.api.targets import locate
from fm_deliver.cli import options, output
from fm_deliver.delivery.turn import read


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
    setup = options.load_setup()
    endpoint = locate(setup, target, harness)
    output.reading({"target": endpoint.target}, read(endpoint, setup.state), json, explain)
