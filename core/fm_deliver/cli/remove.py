"""`remove`."""

import click

from fm_deliver.api.remove import remove
from fm_deliver.cli import options, output


@click.command("remove")
@options.target
@options.host
@click.option("--force", is_flag=True, help="Give up changes, commits, drafts and stored messages.")
@click.option("--timeout", type=options.SECONDS, metavar="S", help="Seconds for the exit.  [15]")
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

    Only a worktree and a branch that `launch` made are deleted. If any work would be lost, nothing
    is ended. Once the pane has gone, TARGET is the agent's name or the worktree's folder.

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
