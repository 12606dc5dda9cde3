import click

from fm_deliver.cli import options, output, stakes


@click.command("answer")
@options.target
@options.host
@click.argument("choice", nargs=-1, required=True, metavar="CHOICE")
@click.option("--timeout", type=float, metavar="S", help="Seconds for all of it.  [15]")
@options.json
def command(
    target: str,
    choice: tuple[str, ...],
    harness: str | None,
    host: str | None,
    timeout: float | None,
    json: bool,
) -> int:
    """Choose an option of the open dialog, by its label.

    CHOICE is a whole label, or the start of only one; `state` lists them. The selection is seen
    on that option before it is confirmed.

    \b
    Example:
      fm-deliver answer %3 Yes
    """
    with stakes.stated():
        result = options.pane(target, harness, host).answer(" ".join(choice), timeout=timeout)
    return output.verb(result, json)
