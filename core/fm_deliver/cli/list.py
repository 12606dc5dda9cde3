import click

from fm_deliver.api.listing import name_of, survey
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
    setup = options.load_setup()
    agents, errors = survey(setup)
    named = [(look.reading, name_of(setup, endpoint, look)) for endpoint, look in agents]
    if json or explain:
        for reading, name in named:
            subject = {"target": reading.target} | ({"name": name} if json else {})
            output.reading(subject, reading, json, explain)
    elif named:
        rows = [(r.target, r.harness, r.activity, r.composer, r.reason, name) for r, name in named]
        output.table(("TARGET", "HARNESS", "ACTIVITY", "COMPOSER", "REASON", "NAME"), rows)
    else:
        output.tell("No pane has an agent.")
    return gravest([output.failure(error, json, backend=name) for name, error in errors.items()])
