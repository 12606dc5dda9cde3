import click

from fm_deliver.api.listing import survey
from fm_deliver.cli import options, output
from fm_deliver.model.receipt import gravest


@click.command("list")
@options.explain
@options.json
def command(explain: bool, json: bool) -> int:
    """List every pane that has an agent.

    All multiplexers are asked at once. One that runs but can't be read is named, and sets the exit
    code; the agents of the others are still listed.

    \b
    Example:
      fm-deliver list --json
    """
    agents, errors = survey(options.load_setup())
    readings = [look.reading for _, look in agents]
    if json or explain:
        for reading in readings:
            output.reading({"target": reading.target}, reading, json, explain)
    elif readings:
        rows = [(r.target, r.harness, r.activity, r.composer, r.reason) for r in readings]
        output.table(("TARGET", "HARNESS", "ACTIVITY", "COMPOSER", "REASON"), rows)
    else:
        output.tell("No pane has an agent.")
    return gravest([output.failure(error, json, backend=name) for name, error in errors.items()])
