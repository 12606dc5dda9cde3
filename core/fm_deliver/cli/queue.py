"""`queue`."""

import time
from typing import Any

import click

from fm_deliver.api.queue import queue_add, queue_list, queue_move
from fm_deliver.cli import options, output
from fm_deliver.cli.sections import SectionedCommand
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import receipt_for
from fm_deliver.model.request import new_id
from fm_deliver.model.result import QueueItem
from fm_deliver.places.waiting import heeding_signals

_TEXT_SHOWN = 80
_WAITS_FOR = {
    Reason.BUSY: "the turn to end",
    Reason.BEHIND_STORED: "earlier messages",
    Reason.DRAFT: "a draft to be sent or cleared",
    Reason.DIALOG: "an answer to a dialog",
    Reason.TYPING: "somebody to stop typing",
    Reason.AGENT_GONE: "the agent to be relaunched",
    Reason.RELAUNCHING: "a relaunch to finish",
}
"""Any other reason is shown as its code."""
_STOPS = {
    Reason.PAUSED: "the queue is paused; run",
    Reason.TURN_INTERRUPTED: "the turn was interrupted; run",
    Reason.TURN_FAILED: "the turn failed; fix the cause, then run",
}
_FIXES: dict[str | None, str] = {
    "login": "log in, then run",
    "context_full": "compact or clear the conversation, then run",
    "rate_limit": "wait for the usage limit to reset, then run",
    "overloaded": "the model was overloaded; run",
}


@click.group("queue")
def queue_command() -> None:
    """Give an agent a list of tasks to work through.

    Each task is sent when the agent has finished the one before. If a turn fails, the rest wait for
    `fm-deliver queue resume`. After a rate limit, the queue continues by itself.

    To drop a task, run `fm-deliver cancel ID`. That does not restart a queue that has stopped.

    \b
    Examples:
      fm-deliver queue add %3 "Add tests for the parser."
      fm-deliver queue list
    """


@queue_command.command(
    "add",
    cls=SectionedCommand,
    sections={
        "The task": "--file --id --from",
        "When it is sent": "--first --ttl --past-draft",
    },
)
@options.target
@options.host
@click.argument("words", metavar="[TEXT]...", nargs=-1)
@options.file
@click.option("--first", is_flag=True, help="Put it at the front of the queue.")
@options.past_draft
@click.option(
    "--id",
    metavar="KEY",
    help="Make the command safe to repeat. A task with this KEY is added at most once.",
)
@click.option(
    "--ttl",
    type=options.SECONDS,
    metavar="SECONDS",
    help="Give up on the task if it is still waiting after this long.",
)
@options.sender
@options.json
def add_command(
    target: str, words: tuple[str, ...], file: str | None, id: str | None, json: bool, **given: Any
) -> int:
    """Add a task to an agent's queue.

    The task gets a turn of its own. If the agent is idle and its queue is empty, the task is sent
    at once.

    `fm-deliver watch` delivers the rest. If none is running, one starts in the background, and ends
    when no task is left.

    \b
    Example:
      fm-deliver queue add %3 "Add tests for the parser."
    """
    started, id = time.monotonic(), new_id() if id is None else id
    try:
        text, setup = options.gather(words, file), options.load_setup()
    except Error as error:
        return output.receipt(receipt_for(error, id, target, started, given["host"]), json)
    with heeding_signals(then_end=False):
        receipt = queue_add(target, text, id=id, setup=setup, **given)
        if receipt.ok:
            options.warn_if_unwatched(receipt, setup)
        if receipt.outcome == "stored" and receipt.reason in _STOPS:
            output.tell(receipt.detail)
        return output.receipt(receipt, json)


@queue_command.command("list")
@click.argument("target", required=False, shell_complete=options.complete_target)
@options.host
@options.json
def list_command(target: str | None, host: str | None, json: bool) -> None:
    """List the stored tasks and messages.

    Each row says what the task is waiting for. The table shows the start of each text, and --json
    gives all of it.

    \b
    Example:
      fm-deliver queue list
    """
    items = queue_list(target, host=host, setup=options.load_setup())
    if json:
        for item in items:
            output.as_json(item)
    elif items:
        headings = ("AGENT", "PLACE", "ID", "STATE", "WAITS FOR", "TEXT")
        output.table(headings, [_cells(item) for item in items])
    else:
        output.tell("No tasks or stored messages are waiting.")


def _waits_for(item: QueueItem) -> str:
    if item.state not in ("waiting", "running", "held"):
        return str(item.waits_for)
    if item.retry_at:
        return f"a retry at {output.clock(item.retry_at)}: the turn failed ({item.cause})"
    if item.waits_for in _STOPS:
        resume = output.command("queue resume", item.name or item.target, item.host)
        return f"you: {_FIXES.get(item.cause, _STOPS[item.waits_for])} {resume}"
    return _WAITS_FOR.get(item.waits_for, str(item.waits_for))


def _cells(item: QueueItem) -> tuple[object, ...]:
    text = " ".join(item.text[: 4 * _TEXT_SHOWN].split())
    text = text if len(text) <= _TEXT_SHOWN else f"{text[: _TEXT_SHOWN - 1]}…"
    agent = output.place(item.name or item.target, item.host)
    return agent, item.position, item.id, item.state, _waits_for(item), text


@queue_command.command("move")
@click.argument("id")
@click.argument("position", type=int)
@options.host
@options.json
def move_command(id: str, position: int, host: str | None, json: bool) -> None:
    """Move a waiting task to another place in its queue.

    POSITION 1 is the front. `fm-deliver queue list` shows each task's ID.

    \b
    Example:
      fm-deliver queue move tests-1 1
    """
    position = queue_move(id, position, host=host, setup=options.load_setup())
    with output.after("It was moved."):
        if json:
            output.as_json({"outcome": "done", "id": id, "host": host, "position": position})
        else:
            output.result(output.harmless(f"{id} is now number {position} in its queue"))


@queue_command.command("pause")
@options.target
@options.host
@options.json
def pause_command(target: str, harness: str | None, host: str | None, json: bool) -> int:
    """Pause an agent's queue.

    No stored task or message is sent to it until you run `fm-deliver queue resume`.

    \b
    Example:
      fm-deliver queue pause %3
    """
    return output.verb(options.pane(target, harness, host).queue_pause(), json)


@queue_command.command("resume")
@options.target
@options.host
@options.json
def resume_command(target: str, harness: str | None, host: str | None, json: bool) -> int:
    """Continue a queue after a pause or a failed turn.

    If a task's turn failed or was interrupted, the agent is first told to continue that task.

    \b
    Example:
      fm-deliver queue resume %3
    """
    return output.verb(options.pane(target, harness, host).queue_resume(), json)
