"""`answer`, `interrupt`, `exit` and `key`."""

from contextlib import nullcontext

import click

from fm_deliver.api.pane import attach
from fm_deliver.cli import options, output
from fm_deliver.cli.sections import SectionedCommand
from fm_deliver.places.waiting import heeding_signals

_timeout = click.option(
    "--timeout", type=options.SECONDS, metavar="SECONDS", help="How long it may take. Default: 15."
)


@click.command(
    "answer",
    cls=SectionedCommand,
    sections={
        "The answer": "--yes --no --text --expect",
    },
)
@options.target
@options.host
@click.argument("choice", nargs=-1)
@click.option("--yes", is_flag=True, help="Approve, just this once.")
@click.option("--no", is_flag=True, help="Refuse.")
@click.option("--text", metavar="TEXT", help="Answer a question in your own words.")
@click.option(
    "--expect",
    metavar="ID",
    help="Answer only if the open dialog has this id. Then you can't answer one that you haven't "
    "seen.",
)
@_timeout
@options.json
def answer_command(
    target: str,
    choice: tuple[str, ...],
    yes: bool,
    no: bool,
    text: str | None,
    expect: str | None,
    harness: str | None,
    host: str | None,
    timeout: float | None,
    json: bool,
) -> int:
    """Answer a dialog, such as a request for permission.

    Run `fm-deliver state` first, to see the question, the choices and the dialog's id.

    CHOICE is a choice's label, or enough of its start to tell it from the others. Give several if
    the question takes several.

    \b
    Examples:
      fm-deliver answer %3 --yes --expect 5f0c1e9ab274
      fm-deliver answer %3 Yes
      fm-deliver answer %3 --text "Use the staging database"
    """
    if bool(choice) + yes + no + (text is not None) != 1:
        raise click.UsageError("Give one of CHOICE, --yes, --no and --text.")
    labels = choice[0] if len(choice) == 1 else choice or None
    with output.stated():
        pane = options.pane(target, harness, host)
        result = pane.answer(labels, yes=yes, no=no, text=text, expect=expect, timeout=timeout)
    return output.verb(result, json)


@click.command("interrupt")
@options.target
@options.host
@_timeout
@click.option(
    "--message", metavar="TEXT", help="Then send this, ahead of the queue. `-` reads it from stdin."
)
@click.option(
    "--id",
    metavar="KEY",
    help="With --message: make the command safe to repeat. A repeat neither interrupts nor sends "
    "again.",
)
@options.json
def interrupt_command(
    target: str,
    harness: str | None,
    host: str | None,
    timeout: float | None,
    message: str | None,
    id: str | None,
    json: bool,
) -> int:
    """Stop an agent's current turn.

    It checks that the turn has ended. If the agent is idle, no key is pressed. A draft in the input
    box is kept. The result says what happened to any messages that the agent had queued.

    \b
    Examples:
      fm-deliver interrupt %3
      fm-deliver interrupt %3 --message "Stop: that is the wrong branch."
    """
    with output.stated():
        text = None if message is None else options.gather([message], None)
        with heeding_signals(then_end=False) if message is not None else nullcontext():
            pane = options.pane(target, harness, host)
            result = pane.interrupt(timeout=timeout, message=text, id=id)
    return output.verb(result, json)


@click.command("exit")
@options.target
@options.host
@_timeout
@options.json
def exit_command(
    target: str, harness: str | None, host: str | None, timeout: float | None, json: bool
) -> int:
    """End an agent, and leave its pane open.

    If the agent is working, it is interrupted first. The command checks that the process has ended.

    If there is a draft, a dialog or a queued message, the agent is left running and the exit code
    is 4.

    \b
    Example:
      fm-deliver exit %3
    """
    with output.stated():
        result = options.pane(target, harness, host).exit(timeout=timeout)
    return output.verb(result, json)


@click.command("key")
@options.target
@options.host
@click.argument("keys", metavar="KEY...", nargs=-1, required=True)
@options.json
def key_command(
    target: str, keys: tuple[str, ...], harness: str | None, host: str | None, json: bool
) -> None:
    """Press keys in a pane, with no safety checks.

    The keys are pressed whatever the screen shows, so look with `fm-deliver peek` first.

    A KEY is one character, C-a to C-z, M-a to M-z, or F1 to F12. It can also be Enter, M-Enter,
    Escape, Tab, S-Tab, Backspace, Delete, Space, Up, Down, Left, Right, Home, End, PageUp or
    PageDown.

    \b
    Example:
      fm-deliver key %3 Down Enter
    """
    with output.stated():
        pane = attach(target, harness=harness, host=host, setup=options.load_setup())
        pane.key(*keys)
    if json:
        with output.after("The keys were pressed."):
            output.as_json({"outcome": "done", "target": pane.target, "host": host, "keys": keys})
