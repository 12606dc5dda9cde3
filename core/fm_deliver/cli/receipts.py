"""`log`, `resolve` and `cancel`."""

import time
from typing import get_args

import click

from fm_deliver.api.receipts import cancel, log, resolve, stored_text
from fm_deliver.cli import options, output
from fm_deliver.cli.sections import SectionedCommand
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Outcome
from fm_deliver.places.waiting import heeding_signals


@click.command(
    "log",
    cls=SectionedCommand,
    sections={
        "Which messages": "--target --outcome --since --until --limit",
    },
)
@click.option(
    "--target",
    metavar="TARGET",
    help="Only messages to this name or pane, even if it has gone.",
    shell_complete=options.complete_target,
)
@click.option(
    "--outcome",
    type=click.Choice(get_args(Outcome)),
    multiple=True,
    help="Only messages with this outcome. Repeat it for several.",
)
@click.option("--since", metavar="TIME", help="Only messages from TIME on.")
@click.option("--until", metavar="TIME", help="Only messages from before TIME.")
@click.option("--limit", type=int, metavar="N", help="Only the newest N messages.")
@options.host
@options.json
def log_command(
    target: str | None,
    outcome: tuple[Outcome, ...],
    since: str | None,
    until: str | None,
    limit: int | None,
    host: str | None,
    json: bool,
) -> None:
    """List past messages, and what happened to each.

    The oldest comes first. The log never holds a message's text.

    TIME is an age (90s, 2h, 1h30m, 7d), a date (2026-12-01), or an ISO date and time. A time with
    no zone is local.

    \b
    Examples:
      fm-deliver log --limit 20
      fm-deliver log --target reviewer --outcome unconfirmed --since 2h
    """
    setup = options.load_setup()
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
            (
                _local(r.time),
                r.id,
                output.place(r.target, r.host),
                r.harness,
                r.outcome,
                r.reason,
                r.sender,
            )
            for r in receipts
        ]
        output.table(("TIME", "ID", "TARGET", "HARNESS", "OUTCOME", "REASON", "FROM"), rows)
    elif target or outcome or since or until:
        output.tell("No receipt matches. `fm-deliver log` lists them all.")
    else:
        output.tell("There are no receipts.")


def _local(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


@click.command("resolve")
@click.argument("id")
@options.wait
@options.timeout
@options.host
@options.json
def resolve_command(
    id: str, wait: float | None, timeout: float | None, host: str | None, json: bool
) -> int:
    """Find out whether an unconfirmed message arrived.

    Run it after a send has exited with code 3. It never types the message again. If exactly that
    text is still in the input box, it submits it.

    Exit code 1 or 4 means that the message never arrived, so you can send it again.

    The exception is when the message could not be looked up. The reason is then unknown_id,
    bad_argument, bad_config or journal_unusable, or it says that --host can't be used.

    \b
    Example:
      fm-deliver resolve review-42
    """
    doubt = (
        "The message may have arrived, so don't resend it. Run `fm-deliver resolve` on it again."
    )
    with output.stated("Nothing was typed this time.", doubt), heeding_signals(then_end=False):
        receipt = resolve(id, wait=wait, timeout=timeout, host=host, setup=options.load_setup())
    return output.receipt(receipt, json)


@click.command("cancel")
@click.argument("id")
@click.option("--show", is_flag=True, help="Don't cancel. Only print the message's text.")
@options.host
@options.json
def cancel_command(id: str, show: bool, host: str | None, json: bool) -> int:
    """Cancel a message or task that has not arrived yet.

    If its text is still in the input box, it is erased.

    Exit code 0 means that a message was not sent and never will be. Exit code 1 means that it has
    already arrived. Exit code 3 means that it may have.

    A task that was already sent gives 0 too. It leaves the queue, but the agent is not interrupted.
    If its turn failed, the queue stays stopped.

    \b
    Examples:
      fm-deliver cancel --show review-42 > message.txt
      fm-deliver cancel review-42
    """
    setup = options.load_setup()
    if show:
        text = stored_text(id, host=host, setup=setup)
        if json:
            output.as_json({"id": id, "text": text})
        else:
            output.result(text)
        return 0
    ended = cancel(id, host=host, setup=setup)
    where = output.place(ended.target, host)
    if not ended.ok:
        output.tell(f"{ended.outcome} ({ended.reason}) {where}: {ended.detail}")
    elif ended.reason is not Reason.CANCELLED and not json:
        output.tell(ended.detail)
    with output.after(f"The outcome for {id} is {ended.outcome}."):
        if json:
            output.as_json(ended)
        elif ended.ok:
            output.result(output.harmless(f"cancelled for {where}, id {id}"))
    return ended.exit_code
