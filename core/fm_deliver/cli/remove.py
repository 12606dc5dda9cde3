"""`remove`."""

import click

from fm_deliver.api.remove import remove
from fm_deliver.cli import options, output


@click.command("remove")
@options.target
@options.host
@click.option(
    "--force",
    is_flag=True,
    help="Remove it even if that loses changes, commits, a draft or stored messages.",
)
@click.option(
    "--timeout",
    type=options.SECONDS,
    metavar="SECONDS",
    help="How long to wait for the agent to end. Default: 15.",
)
@options.json
def remove_command(
    target: str,
    harness: str | None,
    host: str | None,
    force: bool,
    timeout: float | None,
    json: bool,
) -> int:
    """End an agent, close its pane and delete its worktree.

    It deletes only a worktree and a branch that `launch` made. If any work would be lost, it stops
    and changes nothing.

    If the pane has already gone, give the agent's name or the worktree's folder as TARGET.

    \b
    Example:
      fm-deliver remove api
    """
    doubt = "The removal may be half done. Repeat the command to finish it."
    with output.stated("Nothing was ended or deleted.", doubt):
        setup = options.load_setup()
        result = remove(
            target, force=force, timeout=timeout, harness=harness, host=host, setup=setup
        )
    return output.verb(result, json)
