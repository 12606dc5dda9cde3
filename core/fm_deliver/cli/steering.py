"""`answer`, `interrupt`, `exit` and `key`."""

from contextlib import nullcontext

import click

from fm_deliver.api.pane import attach
from fm_deliver.cli import options, output
from fm_deliver.places.waiting import heeding_signals


@click.command("answer")
@options.target
@options.host
@click.argument("choice", nargs=-1)
@click.option("--yes", is_flag=True, help="Approve, this once.")
@click.option("--no", is_flag=True, help="Refuse.")
@click.option("--text", metavar="TEXT", help="Answer a question in your own words.")
@click.option("--expect", metavar="ID", help="Only if the open dialog has this id.")
@click.option("--timeout", type=options.SECONDS, metavar="S", help="Seconds for all of it.  [15]")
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
    """Answer the open dialog.

    `state` shows what it asks about, its choices and its id. CHOICE is a whole label, or the start
    of only one. Give several for a question that takes several.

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
@click.option("--timeout", type=options.SECONDS, metavar="S", help="Seconds for all of it.  [15]")
@click.option("--message", metavar="TEXT", help="Send this next, ahead of the queue; `-` is stdin.")
@click.option("--id", metavar="KEY", help="Make it repeatable: one KEY, one interrupt and message.")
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
    """End the running turn, and prove it.

    An idle agent gets no key, and a draft stays as it is. The result says what became of queued
    messages.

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
@click.option("--timeout", type=options.SECONDS, metavar="S", help="Seconds for all of it.  [15]")
@options.json
def exit_command(
    target: str, harness: str | None, host: str | None, timeout: float | None, json: bool
) -> int:
    """End the agent, and prove that its process has gone.

    A running turn is interrupted first. A draft, a dialog or a queued message defers the exit.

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
    """Press keys, whatever the screen shows.

    A KEY is one character, C-a to C-z, M-a to M-z, F1 to F12, or one of Enter, M-Enter, Escape,
    Tab, S-Tab, Backspace, Delete, Space, Up, Down, Left, Right, Home, End, PageUp and PageDown.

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
