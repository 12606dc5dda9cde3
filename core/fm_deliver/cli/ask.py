import re
import shlex
import time

import click
from msgspec.structs import replace

from fm_deliver.api.conversation import ask_target
from fm_deliver.api.messages import recorded_receipt
from fm_deliver.cli import options, output, text
from fm_deliver.control.ask import without_reply
from fm_deliver.delivery.journal import new_id
from fm_deliver.delivery.send import receipt_for
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import EXIT_CODES
from fm_deliver.model.result import Reply

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@click.command("ask")
@options.target
@options.host
@click.argument("words", metavar="[TEXT]...", nargs=-1)
@text.file
@click.option(
    "--wait", type=float, metavar="S", help="Seconds for the agent to be free.  [as --timeout]"
)
@click.option("--timeout", type=float, metavar="S", help="Seconds for the reply.  [600]")
@click.option(
    "--dialog", type=float, metavar="S", help="Seconds for a person to answer a dialog.  [2]"
)
@click.option("--id", metavar="KEY", help="With the same KEY again, only collect the reply.")
@options.json
def command(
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
    if host is not None:
        from fm_deliver.cli.far import deliver

        terms = {"harness": harness, "wait": wait, "timeout": timeout, "dialog": dialog}
        reply = deliver("ask", Reply, host, target, words, file, id, terms)
        return _print(reply, json) if reply.ok else output.receipt(reply, json)
    started = time.monotonic()
    id = new_id() if id is None else id
    setup, message = None, b""
    try:
        message = text.gather(words, file)
        setup = options.load_setup()
        reply = ask_target(
            setup,
            target,
            message,
            harness=harness,
            wait=wait,
            timeout=timeout,
            id=id,
            dialog=dialog,
        )
    except Error as error:
        reply = without_reply(receipt_for(error, id, target, started))
    except KeyboardInterrupt:
        recorded = recorded_receipt(setup, id, target, message) if setup else None
        stopped = Error(Reason.INTERRUPTED, "Interrupted.")
        reply = without_reply(recorded or receipt_for(stopped, id, target, started))
        if reply.ok:
            detail = f"Interrupted after the message went in. {_how_to_collect(id)}"
            reply = replace(reply, outcome="unconfirmed", reason=stopped.reason, detail=detail)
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
