import click

from fm_deliver.api.messages import resolve
from fm_deliver.cli import options, output, stakes


@click.command("resolve")
@click.argument("id")
@options.wait
@options.timeout
@options.host
@options.json
def command(
    id: str, wait: float | None, timeout: float | None, host: str | None, json: bool
) -> int:
    """Settle an unconfirmed message, without typing it again.

    It looks for proof, and submits the text if exactly that is still in the composer. Exit 1 or 4
    means that the message never went in, and may be sent again, unless the reason is unknown_id,
    bad_argument, bad_config or journal_unusable, or says that --host can't be used: then it was
    not looked up.

    \b
    Example:
      fm-deliver resolve review-42
    """
    doubt = "The message may have gone in: don't resend it, `resolve` it again."
    with stakes.stated("Nothing was typed now.", doubt):
        receipt = resolve(id, wait=wait, timeout=timeout, host=host, setup=options.setup_for(host))
    return output.receipt(receipt, json)
