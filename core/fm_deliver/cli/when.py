import shlex
import signal
import sys
from typing import Any

import click

from fm_deliver.cli import options, output


def _complete_target(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    is_action = ctx.params.get("words") or ctx.params.get("succeeds")
    return [] if is_action else options.complete_target(ctx, param, start)


@click.command("when")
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
    help="The state that TARGET has to be in.",
)
@click.option(
    "--succeeds",
    metavar="COMMAND",
    help="In place of TARGET and --is: a command that exits 0 for yes and 1 for no. "
    "It is split into words at spaces and quotes.",
)
@click.option("--looks", type=int, metavar="N", help="Looks in a row that must say yes.  [3]")
@click.option("--every", type=float, metavar="S", help="Seconds between looks.  [1]")
@click.option("--timeout", type=float, metavar="S", help="Seconds to wait for that.  [3600]")
@click.option("--id", metavar="KEY", help="Make it repeatable: one KEY, one firing.")
@options.json
def command(words: tuple[str, ...], succeeds: str | None, json: bool, **given: Any) -> int:
    """Run a command at most once, when a condition has held.

    No shell is used. Every ending is an event. Exit 1 is a failed action or an agent that has
    gone, 3 an action whose end was not seen, and 4 the time limit.

    \b
    Examples:
      fm-deliver when %3 --is idle --id tests-1 -- make test
      fm-deliver when --succeeds "test -f done" -- fm-deliver send %3 "It is built."
    """
    from fm_deliver.fleet.when import when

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
