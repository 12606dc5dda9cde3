"""`ask` and `wait`."""

import shlex
import time
from typing import Any, get_args

import click
from msgspec.structs import asdict

from fm_deliver import fleet
from fm_deliver.api.pane import hand_over
from fm_deliver.cli import options, output
from fm_deliver.model.errors import Error
from fm_deliver.model.reading import Until
from fm_deliver.model.receipt import EXIT_CODES, gravest, receipt_for
from fm_deliver.model.request import new_id
from fm_deliver.model.result import Reply
from fm_deliver.places.waiting import heeding_signals


@click.command(
    "ask",
    cls=options.MessageCommand,
    sections={
        "The question": "--file --id --from",
        "Time limits": "--wait --timeout --dialog",
        "Several agents": "--to --all --only-harness --only-name --only-activity",
    },
)
@click.argument("target", required=False, shell_complete=options.complete_target)
@options.harness
@options.host
@click.argument("words", metavar="[TEXT]...", nargs=-1)
@options.file
@click.option(
    "--wait",
    type=options.SECONDS,
    metavar="SECONDS",
    help="How long to wait for the agent to be free. Default: the same as --timeout.",
)
@click.option(
    "--timeout",
    type=options.SECONDS,
    metavar="SECONDS",
    help="How long to wait for the reply. Default: 600.",
)
@click.option(
    "--dialog",
    type=options.SECONDS,
    metavar="SECONDS",
    help="If the agent opens a dialog, how long to wait for someone to answer it. Default: 2.",
)
@click.option(
    "--id",
    metavar="KEY",
    help="Make the command safe to repeat. A repeat with this KEY only collects the reply.",
)
@click.option("--from", "sender", metavar="NAME", help="Sign the question with this name.")
@options.audience
@options.json
def ask_command(
    target: str | None,
    words: tuple[str, ...],
    file: str | None,
    harness: str | None,
    host: str | None,
    wait: float | None,
    timeout: float | None,
    dialog: float | None,
    id: str | None,
    sender: str | None,
    to: tuple[str, ...],
    all: bool,
    json: bool,
    **only: tuple[str, ...],
) -> int:
    """Ask an agent something, and print its reply.

    It waits until the agent is idle, sends TEXT, and waits for that turn to end. Give `-` as TEXT
    to read it from stdin.

    Exit code 3 means that the question may have arrived, but no reply came. To collect the reply
    later, repeat the command with the same --id.

    \b
    Examples:
      fm-deliver ask %3 --id tests-1 "Which tests fail?"
      fm-deliver ask --all --from lead "What are you working on?"
    """
    target, words = options.addressed(
        target, words, several=bool(to or all), narrowed=any(only.values())
    )
    started, id = time.monotonic(), new_id() if id is None else id
    try:
        text, setup = options.gather(words, file), options.load_setup()
    except Error as error:
        return output.receipt(Reply(**asdict(receipt_for(error, id, target, started, host))), json)
    given: dict[str, Any] = {"wait": wait, "timeout": timeout, "dialog": dialog, "id": id}
    given |= {"sender": sender, "harness": harness, "host": host, "setup": setup}
    with heeding_signals(then_end=False):
        if to or all:
            given |= {"to": to, "all": all, **only}
            return _print_each(fleet.broadcast.ask(text, **given), id, json)
        reply = hand_over(Reply, target, text, **given)
        return _print(reply, json) if reply.ok else output.receipt(reply, json)


def _print_each(replies: list[Reply], id: str, json: bool) -> int:
    codes = []
    for reply in replies:
        if reply.ok and not json:
            who = output.called(reply.name, output.place(reply.target, reply.host))
            heading = f"==> {who} ({reply.harness}) <=="
            with output.after(_how_to_collect(id)):
                output.result("\n" * (0 in codes) + output.harmless(heading))
        codes.append(_print(reply, json) if reply.ok else output.receipt(reply, json, reply.name))
    if any(codes) and len(replies) > 1:
        output.tell(
            f"{codes.count(0)} of {len(replies)} replied. To retry the rest, repeat the command "
            f"with --id {shlex.quote(id)}. No agent is asked twice."
        )
    # The other codes would say that nothing was sent.
    return EXIT_CODES["unconfirmed"] if any(codes) and 0 in codes else gravest(codes)


def _print(reply: Reply, json: bool) -> int:
    if reply.source == "screen":
        output.tell(
            "No session log could be matched to this agent, so the reply was copied from the "
            "screen."
        )
    try:
        output.as_json(reply) if json else output.words(reply.reply or "")
    except Error as error:
        output.tell(f"{error.detail} {_how_to_collect(reply.id)}")
        return EXIT_CODES["unconfirmed"]
    return reply.exit_code


def _how_to_collect(id: str) -> str:
    return f"To get the reply, repeat the `ask` with --id {shlex.quote(id)}."


@click.command("wait")
@click.argument(
    "targets", metavar="TARGET...", nargs=-1, required=True, shell_complete=options.complete_target
)
@options.harness
@options.host
@click.option("--any", is_flag=True, help="Stop as soon as one of the agents is in that state.")
@click.option(
    "--until",
    type=click.Choice(get_args(Until)),
    default="idle",
    help="The state to wait for. Default: idle.",
)
@click.option(
    "--timeout", type=options.SECONDS, metavar="SECONDS", help="How long to wait. Default: 600."
)
@options.json
def wait_command(
    targets: tuple[str, ...],
    any: bool,
    harness: str | None,
    host: str | None,
    until: Until,
    timeout: float | None,
    json: bool,
) -> int:
    """Wait until agents are idle, or in another state.

    An agent is `busy` while it works, `blocked` while a dialog is open, and `gone` once it has
    ended.

    Exit code 1 means that the agent's turn failed, or that the agent has gone. Exit code 4 means
    that time ran out, or that a dialog needs an answer.

    \b
    Examples:
      fm-deliver wait %3 --until idle --timeout 120
      fm-deliver wait api web --any
    """
    results = fleet.waiting.wait(
        targets,
        until,
        any=any,
        timeout=timeout,
        harness=harness,
        host=host,
        setup=options.load_setup(),
    )
    codes = []
    for result in results:
        is_plain = len(targets) == 1 or result.given in (
            result.target,
            result.target.partition(":")[2],
        )
        codes.append(output.verb(result, json, None if is_plain else result.given))
    return gravest(codes)
