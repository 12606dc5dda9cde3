"""`focus`."""

import click

from fm_deliver.cli import options, output
from fm_deliver.fleet.attention import focus_next


@click.command("focus")
@click.argument("target", required=False, shell_complete=options.complete_target)
@click.option("--next", "is_next", is_flag=True, help="Go to the next agent that needs you.")
@options.host
@options.json
def focus_command(target: str | None, is_next: bool, host: str | None, json: bool) -> int:
    """Switch to an agent's pane.

    With --next, go to the next agent on this machine that needs you. The exit code is 4 if none
    does.

    \b
    Examples:
      fm-deliver focus api
      fm-deliver focus --next
    """
    if (target is not None) == is_next:
        raise click.UsageError("Give TARGET or --next.")
    if target is not None:
        return output.verb(options.pane(target, None, host).focus(), json)
    if host is not None:
        raise click.UsageError("--next takes no --host.")
    return output.verb(focus_next(setup=options.load_setup()), json)
