"""`launch` and `relaunch`."""

import os
from collections.abc import Callable
from functools import partial

import click

from fm_deliver import crew
from fm_deliver.api.launch import launch
from fm_deliver.api.pane import Pane
from fm_deliver.cli import options, output
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.places.setup import Setup

model = click.option("--model", metavar="MODEL", help="The model, as the agent names it.")
message = click.option("--message", metavar="TEXT", help="Send this once the agent is ready.")
message_id = click.option(
    "--id", metavar="KEY", help="With --message: a repeat starts no agent, and sends nothing twice."
)
timeout = click.option(
    "--timeout", type=options.SECONDS, metavar="S", help="Seconds for each step.  [60]"
)
arguments = click.argument("args", metavar="[-- ARG...]", nargs=-1)


class _LaunchCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """In `launch --worktree HARNESS`, the option has no value."""
        ours = args[: args.index("--")] if "--" in args else args
        if "--worktree" in ours[:-1]:
            after = ours.index("--worktree") + 1
            given, _, _ = self.make_parser(ctx).parse_args([*ours])
            lacks_harness = not isinstance(given.get("harness"), str)
            if lacks_harness and ours[after] in Setup().registry.harnesses:
                args = [*args[: after - 1], "--worktree=", *args[after:]]
        return super().parse_args(ctx, args)


@click.command("launch", cls=_LaunchCommand)
@click.argument("harness", shell_complete=options.complete_harness)
@arguments
@click.option("--name", metavar="N", help="A name to use as a target from now on.")
@click.option("--cwd", metavar="D", help="The directory to start in.  [this one]")
@model
@message
@message_id
@click.option(
    "--worktree",
    is_flag=False,
    flag_value="",
    metavar="[BRANCH]",
    help="Work in a new git worktree, on a new or existing branch.  [the name]",
)
@click.option(
    "--task", metavar="ID", help="Record it as this task of FM_HOME's home. Implies --worktree."
)
@click.option("--reason-code", metavar="CODE", help="With --task: why an agent is needed.")
@click.option(
    "--tooling-gap-item", metavar="ID", help="With TOOLING_GAP: the backlog's open item for it."
)
@timeout
@options.host
@options.json
def launch_command(
    harness: str,
    args: tuple[str, ...],
    name: str | None,
    cwd: str | None,
    model: str | None,
    message: str | None,
    id: str | None,
    worktree: str | None,
    task: str | None,
    reason_code: str | None,
    tooling_gap_item: str | None,
    timeout: float | None,
    host: str | None,
    json: bool,
) -> int:
    """Start an agent in a new pane, and print its target.

    The pane opens in the multiplexer that you are in, else in a detached one. A trust or login
    dialog is reported with exit code 4 and never answered; the target is printed all the same.

    \b
    Example:
      fm-deliver launch HARNESS --name api --worktree --message "Run the tests."
    """
    doubt = "An agent may have been started: see `fm-deliver list` before you try again."
    with output.stated("No agent was started.", _with_message(doubt, message)):
        start: Callable[..., Pane] = partial(launch, host=host)
        if task is not None and host is None:
            start = partial(
                crew.launch.launch_task,
                task,
                reason_code=reason_code,
                tooling_gap_item=tooling_gap_item,
            )
        elif task is not None:
            detail = "Give --task without --host: its record is on this machine."
            raise InputError(Reason.BAD_ARGUMENT, detail)
        elif (reason_code, tooling_gap_item) != (None, None):
            detail = "--reason-code and --tooling-gap-item go with --task."
            raise InputError(Reason.BAD_ARGUMENT, detail)
        pane = start(
            harness,
            name=name,
            cwd=cwd,
            model=model,
            message=None if message is None else os.fsencode(message),
            id=id,
            worktree=worktree is not None and (worktree or True),
            args=args,
            timeout=timeout,
            setup=options.load_setup(),
        )
    assert pane.launched is not None
    if not json:
        with output.after(f"The pane is {pane.target}."):
            output.result(output.harmless(pane.target))
    return 0 if pane.launched.ok and not json else output.verb(pane.launched, json)


@click.command("relaunch")
@options.target
@options.host
@arguments
@click.option("--resume", is_flag=True, help="Go on with this agent's own conversation.")
@click.option(
    "--as",
    "successor",
    metavar="HARNESS",
    help="Start another kind of agent.",
    shell_complete=options.complete_harness,
)
@model
@message
@message_id
@timeout
@options.json
def relaunch_command(
    target: str,
    args: tuple[str, ...],
    harness: str | None,
    host: str | None,
    resume: bool,
    successor: str | None,
    model: str | None,
    message: str | None,
    id: str | None,
    timeout: float | None,
    json: bool,
) -> int:
    """Replace an agent, in the same pane and directory.

    It keeps its name, model and options, unless ARGs or --as replace them. If a relaunch is cut
    short, the same command finishes it.

    \b
    Example:
      fm-deliver relaunch api --resume
    """
    doubt = "The agent may have been stopped. Repeat the command to finish the relaunch."
    with output.stated("Nothing was stopped or typed.", _with_message(doubt, message)):
        pane = options.pane(target, harness, host)
        result = pane.relaunch(
            resume=resume,
            successor=successor,
            model=model,
            message=None if message is None else os.fsencode(message),
            id=id,
            args=args or None,
            timeout=timeout,
        )
    return output.verb(result, json)


def _with_message(doubt: str, message: str | None) -> str:
    more = (
        "Its message may have arrived. Check `fm-deliver log`, and resend it only with the same "
        "--id."
    )
    return doubt if message is None else f"{doubt} {more}"


@click.command("name")
@options.target
@options.host
@click.argument("name")
@options.json
def name_command(target: str, name: str, harness: str | None, host: str | None, json: bool) -> int:
    """Give a running agent a name, to use as a target from now on.

    NAME is a letter, then up to 63 letters, digits, _ - or dots. It replaces any earlier one.

    \b
    Example:
      fm-deliver name %4 reviewer
    """
    return output.verb(options.pane(target, harness, host).name(name), json)
