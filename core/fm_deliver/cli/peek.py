import click

from fm_deliver.api.pane import attach
from fm_deliver.cli import options, output


@click.command("peek")
@options.target
@options.host
@click.option("--styled", is_flag=True, help="Keep the colours.")
@options.json
def command(target: str, harness: str | None, host: str | None, styled: bool, json: bool) -> None:
    """Print a pane's screen.

    \b
    Example:
      fm-deliver peek %3 | tail
    """
    pane = attach(target, harness=harness, host=host, setup=options.setup_for(host))
    screen = pane.peek(styled=styled)
    if json:
        output.as_json({"target": pane.target, "host": host, "screen": screen})
    else:
        output.result(screen + "\x1b[0m" * styled)
