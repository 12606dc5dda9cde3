import click

from fm_deliver.cli import options, output, stakes


@click.command("interrupt")
@options.target
@options.host
@click.option("--timeout", type=float, metavar="S", help="Seconds for all of it.  [15]")
@options.json
def command(
    target: str, harness: str | None, host: str | None, timeout: float | None, json: bool
) -> int:
    """End the running turn, and prove it.

    An idle agent gets no key, and a draft stays as it is. The result says what became of queued
    messages.

    \b
    Example:
      fm-deliver interrupt %3
    """
    with stakes.stated():
        result = options.pane(target, harness, host).interrupt(timeout=timeout)
    return output.verb(result, json)
