"""`ask` and `wait`."""

import re
import shlex
import time
from typing import Any, get_args

import click
from msgspec.structs import asdict

from fm_deliver.api.pane import hand_over
from fm_deliver.cli import options, output
from fm_deliver.model.errors import Error
from fm_deliver.model.reading import Until
from fm_deliver.model.receipt import EXIT_CODES, receipt_for
from fm_deliver.model.request import new_id
from fm_deliver.model.result import Reply
from fm_deliver.places.waiting import heeding_signals

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@click.command("ask")
@options.target
@options.host
@click.argument("words", metavar="[TEXT]...", nargs=-1)
@options.file
@click.option(
    "--wait",
    type=options.SECONDS,
    metavar="S",
    help="Seconds for the agent to be free.  [as --timeout]",
)
@click.option("--timeout", type=options.SECONDS, metavar="S", help="Seconds for the reply.  [600]")
@click.option(
    "--dialog",
    type=options.SECONDS,
    metavar="S",
    help="Seconds for a person to answer a dialog.  [2]",
)
@click.option("--id", metavar="KEY", help="With the same KEY again, only collect the reply.")
@options.json
def ask_command(
    target: str,
    words: tuple[str, ...],
    file: str | None,
    harness: str | None,
    host: str | None,
    wait: float | None,
    timeout: float | None,
    dialog: float | None,
    id: str | None,
    json: bool,
) -> int:
    """Send a message to an idle agent, and print the reply to it.

    TEXT is as for `send`. Exit 3 means that the message went in, or may have, and no reply came:
    run the same command with the same --id to collect it.

    \b
    Example:
      fm-deliver ask %3 --id tests-1 "Which tests fail?"
    """
    started, id = time.monotonic(), new_id() if id is None else id
    try:
        text, setup = options.gather(words, file), options.load_setup()
    except Error as error:
        return output.receipt(Reply(**asdict(receipt_for(error, id, target, started, host))), json)
    limits: dict[str, Any] = {"wait": wait, "timeout": timeout, "dialog": dialog}
    with heeding_signals(then_end=False):
        reply = hand_over(
            Reply, target, text, id=id, harness=harness, host=host, setup=setup, **limits
        )
        return _print(reply, json) if reply.ok else output.receipt(reply, json)


def _print(reply: Reply, json: bool) -> int:
    shown = reply.reply or ""
    if output.on_terminal():
        shown = _CONTROL.sub(lambda found: output.harmless(found[0]), shown)
    if reply.source == "screen":
        output.tell("No log is certain to be this agent's, so the reply is as the screen shows it.")
    try:
        output.as_json(reply) if json else output.result(shown.removesuffix("\n"))
    except Error as error:
        output.tell(f"{error.detail} {_how_to_collect(reply.id)}")
        return EXIT_CODES["unconfirmed"]
    return reply.exit_code


def _how_to_collect(id: str) -> str:
    return f"The same `ask` with --id {shlex.quote(id)} collects the reply."


@click.command("wait")
@options.target
@options.host
@click.option(
    "--until", type=click.Choice(get_args(Until)), default="idle", help="The state.  [idle]"
)
@click.option("--timeout", type=options.SECONDS, metavar="S", help="Seconds to wait.  [600]")
@options.json
def wait_command(
    target: str,
    harness: str | None,
    host: str | None,
    until: Until,
    timeout: float | None,
    json: bool,
) -> int:
    """Block until an agent is idle, busy, blocked or gone.

    A failed turn or an agent that has gone is exit 1. The time limit is exit 4, and so is a
    dialog that keeps the agent from becoming idle.

    \b
    Example:
      fm-deliver wait %3 --until idle --timeout 120
    """
    pane = options.pane(target, harness, host)
    return output.verb(pane.wait(until, timeout=timeout), json)
