"""What several commands share."""

from collections.abc import Callable
from typing import TypeVar

import click

from fm_deliver.api.setup import Setup
from fm_deliver.cli import output

Callback = TypeVar("Callback", bound=Callable[..., object])

json = click.option("--json", is_flag=True, help="Print one JSON object per line, failures too.")
harness = click.option("--harness", metavar="NAME", help="Which agent it is, if that is in doubt.")
explain = click.option("--explain", is_flag=True, help="Show the evidence for the reading.")
wait = click.option(
    "--wait", type=float, metavar="S", help="Seconds of waiting before the first write.  [10]"
)
timeout = click.option(
    "--timeout", type=float, metavar="S", help="Seconds for the echo, and for the proof.  [15]"
)


def target(callback: Callback) -> Callback:
    return click.argument("target")(harness(callback))


def load_setup() -> Setup:
    """Also names, as the command ends, each plugin that had to be skipped."""
    setup = Setup()

    def name_skipped_plugins() -> None:
        for problem in setup.registry.problems:
            output.tell(f"Skipped the plugin {problem.plugin}: {problem.detail}")

    click.get_current_context().call_on_close(name_skipped_plugins)
    return setup
