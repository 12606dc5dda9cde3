import click

from fm_deliver.api.messages import resolve
from fm_deliver.cli import options, output


@click.command("resolve")
@click.argument("id")
@options.wait
@options.timeout
@options.json
def command(id: str, wait: float | None, timeout: float | None, json: bool) -> int:
    """Settle an unconfirmed message, without typing it again.

    It looks for proof, and submits the text if exactly that is still in the composer. Exit 1 or 4
    means that the message never went in, and may be sent again, unless the reason is unknown_id,
    bad_argument, bad_config or journal_unusable: then it was not looked up.

    \b
    Example:
      fm-deliver resolve review-42
    """
    return output.receipt(resolve(id, wait=wait, timeout=timeout, setup=options.load_setup()), json)
