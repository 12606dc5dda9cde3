"""`decisions`."""

import click

from fm_deliver.cli import options, output
from fm_deliver.crew.decisions import decisions


@click.command("decisions")
@click.argument("task", required=False)
@options.json
def decisions_command(task: str | None, json: bool) -> int:
    """List the decisions that firstmate's tasks are waiting for.

    FM_HOME must name firstmate's home. To answer a decision, give its key to `fm-deliver send
    --resolve-key`.

    \b
    Examples:
      fm-deliver decisions
      fm-deliver decisions t1 --json
    """
    found = decisions(task)
    if json:
        for decision in found:
            output.as_json(decision)
    elif found:
        rows = [(each.task, each.key, each.verb, each.note) for each in found]
        output.table(("TASK", "KEY", "VERB", "NOTE"), rows)
    else:
        output.tell("No decision is open.")
    return 0
