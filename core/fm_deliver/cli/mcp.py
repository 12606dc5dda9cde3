from typing import get_args

import click

from fm_deliver.cli import output
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.serving.permissions import Permissions, Power

_INSTALL = (
    "The MCP server needs version 2 of the `mcp` package. "
    "Install it with `pip install 'fm-deliver[mcp]'`."
)


@click.command("mcp")
@click.option(
    "--allow",
    "powers",
    type=click.Choice(get_args(Power)),
    multiple=True,
    help="Turn this on too. All but any-pane and lifecycle can approve or run things unseen.",
)
@click.option(
    "--allow-host", "hosts", metavar="HOST", multiple=True, help="Let tools reach that machine."
)
@click.option("--skill", is_flag=True, help="Only print SKILL.md, which teaches the command line.")
def command(powers: tuple[Power, ...], hosts: tuple[str, ...], skill: bool) -> None:
    """Serve an agent over MCP, on stdin and stdout.

    The tools are list, state, peek, send, ask, wait and events. --allow and --allow-host may be
    repeated; lifecycle is launch, interrupt, exit and relaunch, and any-pane lets peek read a pane
    that has no agent.

    \b
    Examples:
      fm-deliver mcp --allow lifecycle
      fm-deliver mcp --skill > SKILL.md
    """
    if skill:
        from importlib.resources import files

        text = files("fm_deliver.serving").joinpath("SKILL.md").read_text(encoding="utf-8")
        output.result(text.removesuffix("\n"))
        return
    try:
        from fm_deliver.serving.server import serve
    except ImportError as error:
        if (error.name or "").partition(".")[0] != "mcp":
            raise
        raise Error(Reason.UNSUPPORTED, _INSTALL) from error
    serve(Permissions(frozenset(powers), hosts))
