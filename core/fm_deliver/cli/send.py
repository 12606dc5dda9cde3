"""`send`."""

import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Unpack, get_args

import click

from fm_deliver import crew, fleet
from fm_deliver.api.pane import send
from fm_deliver.cli import options, output
from fm_deliver.cli.sections import FIRSTMATE
from fm_deliver.model.errors import Error
from fm_deliver.model.receipt import EXIT_CODES, Receipt, WhenBusy, gravest, receipt_for
from fm_deliver.model.request import SendOptions, new_id
from fm_deliver.places.waiting import heeding_signals


@click.command(
    "send",
    cls=options.MessageCommand,
    sections={
        "The message": "--file --id --from --command",
        "If the agent isn't ready": "--wait --when-busy --durable --ttl --past-draft",
        "Several agents": "--to --all --only-harness --only-name --only-activity",
        FIRSTMATE: "--inbox --resolve-key",
    },
)
@click.argument("target", required=False, shell_complete=options.complete_target)
@options.harness
@options.host
@click.argument("words", metavar="[TEXT]...", nargs=-1)
@options.file
@options.wait
@options.timeout
@click.option(
    "--when-busy",
    type=click.Choice(get_args(WhenBusy)),
    help="What to do if the agent is working. `auto` uses the agent's own queue if that is safe, "
    "and otherwise waits. `wait` waits for the turn to end. `refuse` gives up. `force` "
    "sends now, and could answer a dialog that opens at that instant. Default: auto.",
)
@click.option(
    "--command",
    is_flag=True,
    help="Let the agent run the text as one of its commands, such as /compact.",
)
@options.past_draft
@click.option(
    "--id",
    metavar="KEY",
    help="Make the command safe to repeat. A message with this KEY is sent at most once.",
)
@click.option(
    "--durable",
    is_flag=True,
    help="If it can't be sent now, store it for `watch` to deliver. --wait then defaults to 0.",
)
@click.option(
    "--ttl",
    type=options.SECONDS,
    metavar="SECONDS",
    help="With --durable: give up on the stored message after this long.",
)
@click.option(
    "--inbox",
    is_flag=True,
    help="Put the message in a task's inbox, and tell the agent to read it.",
)
@click.option(
    "--resolve-key",
    metavar="KEY",
    multiple=True,
    help="Close this open decision of the task, once the message has arrived or is stored.",
)
@options.sender
@options.audience
@options.json
def send_command(
    target: str | None,
    words: tuple[str, ...],
    file: str | None,
    harness: str | None,
    host: str | None,
    id: str | None,
    inbox: bool,
    resolve_key: tuple[str, ...],
    sender: str | None,
    to: tuple[str, ...],
    all: bool,
    only_harness: tuple[str, ...],
    only_name: tuple[str, ...],
    only_activity: tuple[str, ...],
    json: bool,
    **terms: Unpack[SendOptions],
) -> int:
    """Send a message to an agent, and check that it arrived.

    It types only into an agent's empty input box. If a draft or a dialog is in the way, nothing is
    sent and the exit code is 4.

    TEXT is UTF-8, up to 1 MB. Give `-` to read it from stdin. Put `--` before text that starts with
    a dash.

    \b
    Examples:
      fm-deliver send %3 "Run the tests."
      git diff | fm-deliver send --id review-42 %3 -
      fm-deliver send --durable --ttl 1h %3 "Rebase when you can."
      fm-deliver send --all --only-activity idle --from lead "main has moved."
    """
    only = {"only_harness": only_harness, "only_name": only_name, "only_activity": only_activity}
    for_task = inbox or bool(resolve_key)
    if for_task and (to or all or host is not None):
        raise click.UsageError("--inbox and --resolve-key take one task: no --to, --all or --host.")
    target, words = options.addressed(
        target, words, several=bool(to or all), narrowed=any(only.values())
    )
    started, id = time.monotonic(), new_id() if id is None else id
    try:
        text, setup = options.gather(words, file), options.load_setup()
    except Error as error:
        return output.receipt(receipt_for(error, id, target, started, host), json)
    given: dict[str, Any] = {"harness": harness, "sender": sender, "setup": setup, **terms}
    with heeding_signals(then_end=False):
        if to or all:
            with _bar() as progress:
                given |= {"to": to, "all": all, "progress": progress, **only}
                receipts = fleet.broadcast.broadcast(text, id=id, host=host, **given)
        elif host is None and (for_task or os.environ.get("FM_HOME")):
            output.warn(crew.home.watcher_warning())
            given |= {"inbox": inbox, "resolve_keys": resolve_key}
            receipts = [crew.sending.send(target, text, id=id, **given)]
            output.warn(crew.sending.doorbell_warning(receipts[0]))
        else:
            receipts = [send(target, text, id=id, host=host, **given)]
        code = _report(receipts, id, json)
        if not inbox and (stored := [each for each in receipts if each.outcome == "stored"]):
            options.warn_if_unwatched(stored[0], setup)
    return code


def _report(receipts: list[Receipt], id: str, json: bool) -> int:
    code = gravest([output.receipt(receipt, json) for receipt in receipts])
    if code and len(receipts) > 1:
        counts = Counter(receipt.outcome for receipt in receipts)
        output.tell(
            f"{', '.join((f'{count} {outcome}' for outcome, count in counts.items()))}. To retry "
            f"the rest, repeat the command with --id {shlex.quote(id)}. No agent gets the message "
            "twice."
        )
    # The other codes would say that nothing was sent.
    return EXIT_CODES["unconfirmed"] if code and any(receipts) else code


@contextmanager
def _bar() -> Iterator[Callable[[int, int], None] | None]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = ("Sending", progress.BarColumn(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
