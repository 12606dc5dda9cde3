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


@click.command("hook")
@click.argument("name", metavar="HARNESS", shell_complete=options.complete_harness)
@click.option("--install", is_flag=True, help="Add the hook to the agent's settings.")
@click.option("--uninstall", is_flag=True, help="Take it out again.")
@click.option(
    "--detached", is_flag=True, hidden=True
)  # For the process that a hook leaves to wait.
@options.json
def hook_command(name: str, install: bool, uninstall: bool, detached: bool, json: bool) -> int:
    """Wake a lead agent when work that it sent has ended.

    Install it once. The agent then runs this command after each turn. If it has sent work to
    other agents, it is woken when one ends that turn or needs a person. Nothing is typed. Run by
    an agent, the command exits 2 to wake it.

    \b
    Examples:
      fm-deliver hook HARNESS --install
      fm-deliver hook HARNESS --uninstall
    """
    if install and uninstall:
        raise click.UsageError("Give --install or --uninstall, not both.")
    if install or uninstall:
        setup = options.load_setup()
        _edit(setup, setup.registry.harness(name), install=install, json=json)
        return 0
    setup = Setup()  # Whatever else goes to stderr would become a part of the wake.
    harness = setup.registry.harness(name)
    rules_of(setup, harness)
    if sys.stdin is None or sys.stdin.isatty():
        detail = f"The agent runs this itself. To set that up: `fm-deliver hook {name} --install`."
        raise InputError(Reason.BAD_ARGUMENT, detail)
    given = sys.stdin.buffer.read()
    if detached:
        if os.fork() == 0:  # The hook waits for the parent only.
            os.chdir("/")
            hooking.detached.serve(setup, given)
    elif text := at_turn_end(setup, harness, given):
        click.echo(text, err=True)
        return _WAKE
    return 0


def _edit(setup: Setup, harness: Harness, *, install: bool, json: bool) -> None:
    rules = rules_of(setup, harness)
    path = hooking.installing.settings_file(rules)
    if install:
        changed = hooking.installing.install(setup, harness, _program())
        said = f"Added the hook to {path}." if changed else f"The hook is already in {path}."
        said = f"{said} {rules.next_step * changed}".rstrip()
    else:
        changed = hooking.installing.uninstall(setup, harness)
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
