import time

import click

from fm_deliver.api.messages import log
from fm_deliver.cli import options, output


@click.command("log")
@click.option("--limit", type=click.IntRange(0, 2**31), metavar="N", help="Only the newest N.")
@options.json
def command(limit: int | None, json: bool) -> None:
    """List receipts, oldest first. They never hold a message's text.

    \b
    Example:
      fm-deliver log --limit 20
    """
    receipts = log(limit=limit, setup=options.load_setup())
    if json:
        for receipt in receipts:
            output.as_json(receipt)
    elif receipts:
        rows = [(_local(r.time), r.id, r.target, r.harness, r.outcome, r.reason) for r in receipts]
        output.table(("TIME", "ID", "TARGET", "HARNESS", "OUTCOME", "REASON"), rows)
    else:
        output.tell("There are no receipts.")


def _local(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
