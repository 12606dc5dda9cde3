"""`watch`, `events` and `when`."""

import os
import shlex
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

import click

from fm_deliver.cli import options, output
from fm_deliver.cli.sections import SectionedCommand
from fm_deliver.fleet.event_filter import event_filter
from fm_deliver.fleet.events import (
    DEFAULT_CONSUMER,
    acknowledge,
    check_timeout,
    events,
    follow_events,
)
from fm_deliver.fleet.watch import watch
from fm_deliver.fleet.when import when
from fm_deliver.model.errors import NotNowError
from fm_deliver.model.event import KINDS, NEEDS_PERSON, Event
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, gravest
from fm_deliver.places.locks import is_watched
from fm_deliver.places.setup import Setup


def _kind(help: str) -> Callable[[options.Callback], options.Callback]:
    def complete(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
        return [kind for kind in (NEEDS_PERSON, *KINDS) if kind.startswith(start)]

    return click.option("--kind", metavar="KIND", multiple=True, help=help, shell_complete=complete)


@click.command(
    "watch",
    cls=SectionedCommand,
    sections={
        "When to stop": "--once --until-done",
        "Notifications": "--exec --digest-to --kind",
    },
)
@click.option(
    "--once", is_flag=True, help="Deliver what can be sent now, check each agent once, and stop."
)
@click.option("--until-done", is_flag=True, help="Stop when no stored message is left.")
@click.option(
    "--revive/--no-revive",
    default=None,
    help="Restart and resume an agent that crashes while it has tasks.",
)
@click.option(
    "--exec",
    metavar="COMMAND",
    help="Run this for each event that needs you. It gets the event as JSON on stdin. It is "
    "split into words at spaces and quotes, and no shell is used.",
)
@click.option(
    "--digest-to",
    metavar="TARGET",
    help="Tell this agent about those events, several in one message.",
    shell_complete=options.complete_target,
)
@_kind("Notify of this kind of event. Repeat it for several. Default: needs_person.")
@click.option("--folders", nargs=2, hidden=True)  # For the watch that `queue add` starts.
@options.json
def watch_command(once: bool, folders: tuple[str, str] | None, json: bool, **given: Any) -> int:
    """Deliver stored messages, and record what agents do.

    Leave it running. It sends each stored message as soon as that is safe, and never interrupts an
    agent. `fm-deliver events` prints what it has recorded.

    It prints a line when a stored message arrives, expires, loses its agent or stays unconfirmed.

    With --once, the exit code is that of the worst of those lines. A message that is still waiting
    is not a failure.

    \b
    Examples:
      fm-deliver watch
      fm-deliver watch --once --json
      fm-deliver watch --exec ~/bin/page-me --digest-to lead
    """
    codes: set[int] = set()

    def report(receipt: Receipt) -> None:
        codes.add(output.receipt(receipt, json))

    if not once:
        signal.signal(signal.SIGTERM, _end)
    setup = Setup(config=folders[0], state=folders[1]) if folders else options.load_setup()
    if not once and os.isatty(2):
        output.tell("Starting to watch. Stored messages are sent from here. Ctrl-C stops it.")
    watch(report, once=once, setup=setup, **given)
    return gravest(codes)


def _end(*_: object) -> None:
    """Unwinding lets the deliveries that are under way finish."""
    raise SystemExit(0)


@click.command(
    "events",
    cls=SectionedCommand,
    sections={
        "Which events": "--kind --target --since",
        "Waiting for events": "--block --timeout --follow",
        "Keeping your place": "--consumer --ack",
    },
)
@click.option(
    "--consumer",
    default=DEFAULT_CONSUMER,
    metavar="NAME",
    help=f"Who is reading. Each name acknowledges for itself. Default: {DEFAULT_CONSUMER}.",
)
@click.option(
    "--ack", type=int, metavar="SEQ", help="Mark the events up to this number as handled."
)
@click.option("--block", is_flag=True, help="Wait until there is an event.")
@click.option(
    "--timeout",
    type=options.SECONDS,
    metavar="SECONDS",
    help="With --block: how long to wait. Default: no limit.",
)
@click.option("--follow", is_flag=True, help="Keep printing events as they happen.")
@_kind("Only this kind. `needs_person` means all that need you. Repeat it for several.")
@click.option(
    "--target",
    metavar="TARGET",
    help="Only events about this name or pane, even if it has gone.",
    shell_complete=options.complete_target,
)
@click.option(
    "--since", metavar="TIME", help="Only events from TIME on. Give an age such as 8h, or a date."
)
@options.json
def events_command(
    consumer: str,
    ack: int | None,
    block: bool,
    timeout: float | None,
    follow: bool,
    json: bool,
    **only: Any,
) -> None:
    """Print what has happened to your agents.

    `fm-deliver watch` records events, such as a finished turn or an open dialog. This prints those
    that you have not acknowledged, oldest first.

    Reading removes nothing. When you have handled the events, pass the last one's number to --ack.

    --ack alone prints no events. With --block or --follow, it acknowledges first and then reads.

    \b
    Examples:
      fm-deliver events --consumer lead --block --json
      fm-deliver events --consumer lead --ack 42
      fm-deliver events --kind needs_person --since 8h
    """
    if block and follow:
        raise click.UsageError("Give --block or --follow, not both.")
    if timeout is not None and not block:
        raise click.UsageError("--timeout goes with --block.")
    check_timeout(timeout, block=block)
    setup = options.load_setup()
    event_filter(setup, **only)  # A bad one must not leave the events acknowledged.
    if ack is not None:
        place = acknowledge(ack, consumer, setup=setup)
        if not (block or follow):
            if json:
                output.as_json({"outcome": "done", "consumer": consumer, "acknowledged": place})
            else:
                output.result(output.harmless(f"{consumer} has acknowledged up to {place}"))
            return
    found = events(consumer, setup=setup, **only)
    if (follow or not found) and not is_watched(setup.state):
        output.tell("No watch is running, so no new events are recorded. Start `fm-deliver watch`.")
    if follow:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        for event in follow_events(consumer, stop=output.reader_left(), setup=setup, **only):
            _print(event, json)
        return
    if block:
        found = events(consumer, block=True, timeout=timeout, setup=setup, **only)
    if block and not found:
        raise NotNowError(Reason.TIMED_OUT, f"No event came within {timeout:g} s. Wait again.")
    for event in found:
        _print(event, json)


def _print(event: Event, json: bool) -> None:
    if json:
        output.as_json(event)
        return
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(event.time))
    cells = (event.seq, when, event.kind, event.name or event.target, event.id, event.detail)
    output.result("\t".join(output.harmless(cell or "-") for cell in cells))


def _complete_target(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    is_action = ctx.params.get("words") or ctx.params.get("succeeds")
    return [] if is_action else options.complete_target(ctx, param, start)


@click.command(
    "when",
    cls=SectionedCommand,
    sections={
        "The condition": "--is --succeeds --looks --every --timeout",
    },
)
@click.argument(
    "words",
    metavar="[TARGET] -- ACTION...",
    nargs=-1,
    required=True,
    shell_complete=_complete_target,
)
@options.harness
@options.host
@click.option(
    "--is",
    "state",
    type=click.Choice(["idle", "busy", "blocked", "gone"]),
    help="Wait until TARGET is in this state.",
)
@click.option(
    "--succeeds",
    metavar="COMMAND",
    help='Wait until this command exits 0, in place of TARGET and --is. It must exit 1 for "not '
    'yet". It is split into words at spaces and quotes.',
)
@click.option(
    "--looks", type=int, metavar="N", help="How many checks in a row must pass. Default: 3."
)
@click.option(
    "--every", type=options.SECONDS, metavar="SECONDS", help="The time between checks. Default: 1."
)
@click.option(
    "--timeout",
    type=options.SECONDS,
    metavar="SECONDS",
    help="How long to wait for the condition. Default: 3600.",
)
@click.option(
    "--id",
    metavar="KEY",
    help="Make the command safe to repeat. With this KEY, ACTION runs at most once.",
)
@options.json
def when_command(words: tuple[str, ...], succeeds: str | None, json: bool, **given: Any) -> int:
    """Wait for a condition, then run a command once.

    The condition is an agent's state, or the success of another command. ACTION runs without a
    shell. However it ends, that is recorded as an event.

    Exit code 1 means that ACTION failed, or that the agent has gone. Exit code 3 means that ACTION
    started, but its end was not seen. Exit code 4 means that time ran out.

    \b
    Examples:
      fm-deliver when %3 --is idle --id tests-1 -- make test
      fm-deliver when --succeeds "test -f done" -- fm-deliver send %3 "It is built."
    """
    if (succeeds is None) == (given["state"] is None):
        raise click.UsageError("Give TARGET with --is, or --succeeds.")
    if succeeds is None:
        given["target"], words = words[0], words[1:]
    else:
        try:
            given["succeeds"] = shlex.split(succeeds)
        except ValueError as error:
            raise click.UsageError(f"--succeeds: {error}.") from None
    if not words:
        raise click.UsageError("Give TARGET, then `--` and the action.")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    chosen = {name: value for name, value in given.items() if value is not None}
    ended = when(words, stdout=sys.stderr if json else None, setup=options.load_setup(), **chosen)
    earlier = " earlier" if ended.replayed else ""
    if not (ended.ok and json):
        output.tell(f"{ended.outcome}{earlier} ({ended.reason}), id {ended.id}: {ended.detail}")
    with output.after(f"The outcome of {ended.id} is {ended.outcome}."):
        if json:
            output.as_json(ended)
    return ended.exit_code
