"""`hook`."""

import os
import sys
from pathlib import Path

import click

from fm_deliver import hooking
from fm_deliver.cli import options, output
from fm_deliver.hooking.turn_end import at_turn_end, rules_of
from fm_deliver.model.errors import InputError
from fm_deliver.model.harness import Harness
from fm_deliver.model.reasons import Reason
from fm_deliver.places.setup import Setup

_WAKE = 2
_SETTING_UP = frozenset(("--install", "--uninstall", "--lead"))


class _HookCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The code for wrong arguments would wake an agent after every turn, for ever."""
        by_a_person = _is_at_a_terminal() or not _SETTING_UP.isdisjoint(args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if not by_a_person:
                error.exit_code = 1  # type: ignore[misc]
            raise


@click.command("hook", cls=_HookCommand)
@click.argument("name", metavar="HARNESS", shell_complete=options.complete_harness)
@click.option("--install", is_flag=True, help="Add the hook to the agent's settings.")
@click.option("--uninstall", is_flag=True, help="Take it out again.")
@click.option(
    "--lead",
    metavar="TARGET",
    shell_complete=options.complete_target,
    help="Wake this agent for all the others, whoever gave them work. '' turns that off.",
)
# For the process that a hook leaves to wait.
@click.option("--detached", is_flag=True, hidden=True)
@options.json
def hook_command(
    name: str, install: bool, uninstall: bool, lead: str | None, detached: bool, json: bool
) -> int:
    """Wake a lead agent when work that it sent has ended.

    Install it once. The agent then runs this command after each turn. If it has sent work to
    other agents, it is woken when one ends that turn or needs a person. Nothing is typed.

    If you hand out the work yourself, name the lead with --lead.

    When an agent runs the command, exit code 2 wakes it. Wrong arguments then give 1.

    \b
    Examples:
      fm-deliver hook HARNESS --install
      fm-deliver hook HARNESS --install --lead %1
      fm-deliver hook HARNESS --uninstall
    """
    if uninstall and (install or lead is not None):
        raise click.UsageError("Give --uninstall without --install or --lead.")
    if lead is not None and not install:
        raise click.UsageError("Give --lead together with --install.")
    if install or uninstall:
        setup = options.load_setup()
        _edit(setup, setup.registry.harness(name), lead, install=install, json=json)
        return 0
    setup = Setup()  # Whatever else goes to stderr would become a part of the wake.
    harness = setup.registry.harness(name)
    rules_of(setup, harness)
    hint = f"The agent runs this itself. To set that up: `fm-deliver hook {name} --install`."
    if _is_at_a_terminal():
        raise InputError(Reason.BAD_ARGUMENT, hint)
    given = sys.stdin.buffer.read()
    if detached:
        waiting = hooking.detached.lead_in(given)
        if os.fork() == 0:  # The hook waits for the parent only.
            os.chdir("/")
            hooking.detached.serve(setup, waiting)
    elif text := at_turn_end(setup, harness, given):
        click.echo(text, err=True)
        return _WAKE
    elif os.isatty(2):
        output.tell(f"Nobody was woken. {hint}")
    return 0


def _is_at_a_terminal() -> bool:
    return sys.stdin is None or sys.stdin.isatty()


def _edit(setup: Setup, harness: Harness, lead: str | None, *, install: bool, json: bool) -> None:
    rules = rules_of(setup, harness)
    path = hooking.installing.settings_file(rules)
    if install:
        chosen = hooking.choosing.candidate(setup, harness, lead) if lead else None
        changed = hooking.installing.install(setup, harness, _program())
        said = f"Added the hook to {path}." if changed else f"The hook is already in {path}."
        said = f"{said} {rules.next_step * changed}".rstrip()
        if lead is not None:
            changed |= hooking.choosing.choose(setup, chosen)
            named = f" Once its next turn has ended, {lead} is woken for every other agent."
            said += named if chosen else " A lead is now woken only for work that it has sent."
    else:
        changed = hooking.installing.uninstall(setup, harness)
        hooking.choosing.dismiss(setup, harness)
        said = f"Removed the hook from {path}." if changed else f"There is no hook in {path}."
    if json:
        output.as_json({"outcome": "done", "file": str(path), "changed": changed, "detail": said})
    else:
        output.result(output.harmless(said))


def _program() -> list[str]:
    """By its full path, since an agent's PATH may be another. A link outlasts an upgrade."""
    if Path(sys.argv[0]).name == "fm-deliver":
        return [os.path.abspath(sys.argv[0])]
    return [sys.executable, "-P", "-m", "fm_deliver"]
