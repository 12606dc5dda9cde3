"""`launch` and `relaunch`."""

import os
from collections.abc import Callable
from functools import partial

import click

from fm_deliver import crew
from fm_deliver.api.launch import launch
from fm_deliver.api.pane import Pane
from fm_deliver.cli import options, output
from fm_deliver.cli.sections import FIRSTMATE, SectionedCommand
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.places.setup import Setup

model = click.option(
    "--model", metavar="MODEL", help="The model to use, by the agent's own name for it."
)
message = click.option("--message", metavar="TEXT", help="Send this as soon as the agent is ready.")
message_id = click.option(
    "--id",
    metavar="KEY",
    help="With --message: make the command safe to repeat. A repeat starts no agent and sends "
    "nothing twice.",
)
timeout = click.option(
    "--timeout",
    type=options.SECONDS,
    metavar="SECONDS",
    help="How long each step may take. Default: 60.",
)
arguments = click.argument("args", metavar="[-- ARG...]", nargs=-1)


class _LaunchCommand(SectionedCommand):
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


@click.command(
    "launch",
    cls=_LaunchCommand,
    sections={
        "The agent": "--name --model --cwd --worktree",
        "Its first message": "--message --id",
        FIRSTMATE: "--task --reason-code --tooling-gap-item",
    },
)
@click.argument("harness", shell_complete=options.complete_harness)
@arguments
@click.option("--name", metavar="NAME", help="A name to use as its target from now on.")
@click.option("--cwd", metavar="DIR", help="The folder to start in. Default: the current one.")
@model
@message
@message_id
@click.option(
    "--worktree",
    is_flag=False,
    flag_value="",
    metavar="[BRANCH]",
    help="Work in a new git worktree, on this branch. The branch may be new. Default: the "
    "agent's name.",
)
@click.option(
    "--task", metavar="ID", help="Record the agent as this task in FM_HOME. Implies --worktree."
)
@click.option("--reason-code", metavar="CODE", help="With --task: why the task needs an agent.")
@click.option(
    "--tooling-gap-item",
    metavar="ID",
    help="With --reason-code TOOLING_GAP: the open backlog item for that gap.",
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

    HARNESS is the kind of agent. `fm-deliver plugins` lists the kinds. Any ARGs after `--` go to
    the agent.

    The pane opens in the multiplexer that you are in. Outside one, it opens in a detached session.

    If the agent asks you to log in or to trust the folder, the exit code is 4. That dialog is left
    for you to answer. The target is still printed.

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


@click.command(
    "relaunch",
    cls=SectionedCommand,
    sections={
        "The new agent": "--resume --as --model",
        "Its first message": "--message --id",
    },
)
@options.target
@options.host
@arguments
@click.option(
    "--resume",
    is_flag=True,
    help="Continue the agent's conversation, instead of starting a new one.",
)
@click.option(
    "--as",
    "successor",
    metavar="HARNESS",
    help="Start this kind of agent instead.",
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
    """Restart an agent in the same pane and folder.

    It keeps its name, model and options. ARGs after `--` replace its options, and --as replaces the
    agent itself.

    If a relaunch is cut short, run the same command again to finish it.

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
    """Give a running agent a name to use as its target.

    NAME starts with a letter. Up to 63 letters, digits, dots, `_` or `-` may follow. It replaces
    the agent's earlier name.

    \b
    Example:
      fm-deliver name %4 reviewer
    """
    return output.verb(options.pane(target, harness, host).name(name), json)
