"""`reply` and `transcript`."""

import signal
import sys
from textwrap import indent

import click

from fm_deliver.api.pane import Pane
from fm_deliver.cli import options, output
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import TranscriptRow
from fm_deliver.places.waiting import CALLED_OFF, is_called_off


@click.command("reply")
@options.target
@options.host
@options.json
def reply_command(target: str, harness: str | None, host: str | None, json: bool) -> int:
    """Print what an agent said in its last turn.

    The text comes from the agent's session log, so it is complete. It doesn't matter who started
    the turn.

    Exit code 4 means that the turn is still running. Exit code 1 means that it failed or was
    interrupted, or that there is no session log. Whatever the agent has said so far is still
    printed.

    \b
    Example:
      fm-deliver reply %3
    """
    last = options.pane(target, harness, host).reply()
    if json:
        output.as_json(last)
    elif last.reply:
        output.words(last.reply)
    if not last.ok:
        where = output.place(last.target, last.host)
        output.tell(f"{last.outcome} ({last.reason}) {where}: {last.detail}")
    return last.exit_code


@click.command("transcript")
@options.target
@options.host
@click.option("--last", type=click.IntRange(min=0), metavar="N", help="Only the newest N rows.")
@click.option("--follow", is_flag=True, help="Keep printing new rows until the agent ends.")
@options.json
def transcript_command(
    target: str, harness: str | None, host: str | None, last: int | None, follow: bool, json: bool
) -> None:
    """Print an agent's conversation.

    It comes from the agent's session log, oldest first. Each row is a user's message, a reply or a
    tool call.

    \b
    Examples:
      fm-deliver transcript %3 --last 10
      fm-deliver transcript %3 --last 0 --follow --json
    """
    pane = options.pane(target, harness, host)
    if follow:
        _follow(pane, last, json)
        return
    rows = pane.transcript(last=last)
    for row in rows:
        _print(row, json)
    if not rows and last != 0:
        output.tell("Nothing has been said in this conversation yet.")


def _follow(pane: Pane, last: int | None, json: bool) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    CALLED_OFF.set(output.reader_left())
    try:
        pane.transcript(last=0)
    except Error as error:
        if error.reason is not Reason.NO_LOG:
            raise
        rows = pane.follow_transcript(last=last)  # It raises if no log can come.
        output.tell(f"{error.detail} Waiting for a session log.")
    else:
        rows = pane.follow_transcript(last=last)
    try:
        for row in rows:
            _print(row, json)
    except Error:
        if not is_called_off():
            raise
    else:
        output.tell("The agent has ended.")


def _print(row: TranscriptRow, json: bool) -> None:
    if json:
        output.as_json(row)
        return
    when = output.clock(row.time) if row.time else None
    heading = " ".join(filter(None, (when, row.role, row.tool)))
    # Indented, so that no text can pass for the heading of another row.
    text = indent(output.harmless_lines(row.text).removesuffix("\n"), "  ")
    output.result(f"{output.harmless(heading)}\n{text}")
