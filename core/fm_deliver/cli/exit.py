import click

from fm_deliver.cli import options, output, stakes


@click.command("exit")
@options.target
@options.host
@click.option("--timeout", type=float, metavar="S", help="Seconds for all of it.  [15]")
@options.json
def command(
    target: str, harness: str | None, host: str | None, timeout: float | None, json: bool
) -> int:
    """End the agent, and prove that its process has gone.

    A running turn is interrupted first. A draft, a dialog or a queued message defers the exit.

    \b
    Example:
      fm-deliver exit %3
    """
    with stakes.stated():
        result = options.pane(target, harness, host).exit(timeout=timeout)
    return output.verb(result, json)
