import time
from typing import get_args

import click

from fm_deliver.api.messages import log
from fm_deliver.cli import options, output
from fm_deliver.model.receipt import Outcome


@click.command("log")
@click.option(
    "--target",
    metavar="TARGET",
    help="Only to this name or pane, even if it has gone.",
    shell_complete=options.complete_target,
)
@click.option(
    "--outcome",
    type=click.Choice(get_args(Outcome)),
    multiple=True,
    help="Only with this outcome. Repeat it for several.",
)
@click.option("--since", metavar="TIME", help="Only those handed over at or after TIME.")
@click.option("--until", metavar="TIME", help="Only those handed over before TIME.")
@click.option("--limit", type=int, metavar="N", help="Only the newest N.")
@options.host
@options.json
def command(
    target: str | None,
    outcome: tuple[Outcome, ...],
    since: str | None,
    until: str | None,
    limit: int | None,
    host: str | None,
    json: bool,
) -> None:
    """List receipts, oldest first. They never hold a message's text.

    TIME is an age (90s, 2h, 1h30m, 7d), a date (2026-12-01), or an ISO date and time, which is
    local unless it has a zone.

    \b
    Examples:
      fm-deliver log --limit 20
      fm-deliver log --target reviewer --outcome unconfirmed --since 2h
    """
    setup = options.setup_for(host)
    receipts = log(
        target=target,
        outcome=outcome,
        since=since,
        until=until,
        limit=limit,
        host=host,
        setup=setup,
    )
    if json:
        for receipt in receipts:
            output.as_json(receipt)
    elif receipts:
        rows = [
            (_local(r.time), r.id, output.place(r.target, r.host), r.harness, r.outcome, r.reason)
            for r in receipts
        ]
        output.table(("TIME", "ID", "TARGET", "HARNESS", "OUTCOME", "REASON"), rows)
    elif target or outcome or since or until:
        output.tell("No receipt fits. `fm-deliver log` lists them all.")
    else:
        output.tell("There are no receipts.")


def _local(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
