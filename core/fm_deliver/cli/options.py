"""What several commands share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import click

from fm_deliver.cli import output
from fm_deliver.model.errors import Error

if TYPE_CHECKING:
    from fm_deliver.api.pane import Pane
    from fm_deliver.api.setup import Setup

Callback = TypeVar("Callback", bound=Callable[..., object])


def complete_target(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    """A Tab opens no connection, so another host's targets are not offered."""
    from fm_deliver.api.setup import Setup
    from fm_deliver.api.words import target_words

    is_text = param.name == "target" and (ctx.params.get("to") or ctx.params.get("all"))
    try:
        return [] if ctx.params.get("host") or is_text else target_words(Setup(), start)
    except Error:
        return []


def complete_harness(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    from fm_deliver.api.setup import Setup

    try:
        return sorted(name for name in Setup().registry.harnesses if name.startswith(start))
    except Error:
        return []


json = click.option("--json", is_flag=True, help="Print one JSON object per line, failures too.")
harness = click.option(
    "--harness",
    metavar="NAME",
    help="Which agent it is, if that is in doubt.",
    shell_complete=complete_harness,
)
host = click.option("--host", metavar="HOST", help="Do it on that machine, through ssh.")
explain = click.option("--explain", is_flag=True, help="Show the evidence for the reading.")
wait = click.option(
    "--wait", type=float, metavar="S", help="Seconds of waiting before the first write.  [10]"
)
timeout = click.option(
    "--timeout", type=float, metavar="S", help="Seconds for the echo, and for the proof.  [15]"
)


def target(callback: Callback) -> Callback:
    return click.argument("target", shell_complete=complete_target)(harness(callback))


def pane(target: str, harness: str | None, host: str | None) -> "Pane":
    """On another host the target is found along with the verb, which saves a request."""
    if host is not None:
        from fm_deliver.api.hosts.pane import RemotePane

        return RemotePane(host, target, harness)
    from fm_deliver.api.pane import attach

    return attach(target, harness=harness, setup=load_setup())


def setup_for(host: str | None) -> "Setup | None":
    """Another host uses its own plugins, so ours stay unloaded."""
    return load_setup() if host is None else None


def load_setup() -> "Setup":
    """Also names, as the command ends, each plugin that had to be skipped."""
    from fm_deliver.api.setup import Setup

    setup = Setup()

    def name_skipped_plugins() -> None:
        for problem in dict.fromkeys(setup.registry.problems):
            output.tell(f"Skipped the plugin {problem.plugin}: {problem.detail}")

    click.get_current_context().call_on_close(name_skipped_plugins)
    return setup
