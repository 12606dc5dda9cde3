import click

from fm_deliver.api.listing import listing
from fm_deliver.cli import options, output
from fm_deliver.model.receipt import gravest


@click.command("list")
@options.host
@options.explain
@options.json
def command(host: str | None, explain: bool, json: bool) -> int:
    """List every pane that has an agent.

    All multiplexers are asked at once. One that runs but can't be read is named, and sets the exit
    code; the agents of the others are still listed.

    \b
    Example:
      fm-deliver list --json
    """
    found = listing(host=host, setup=options.setup_for(host))
    named = [(row.reading, row.name) for row in found.rows]
    if json or explain:
        for reading, name in named:
            subject = {"target": reading.target} | ({"name": name} if json else {})
            output.reading(subject, reading, json, explain)
    elif named:
        rows = [
            (output.place(r.target, r.host), r.harness, r.activity, r.composer, r.reason, name)
            for r, name in named
        ]
        output.table(("TARGET", "HARNESS", "ACTIVITY", "COMPOSER", "REASON", "NAME"), rows)
    else:
        output.tell("No pane has an agent.")
    return gravest(
        [output.failure(u.fault.error(), json, backend=u.backend) for u in found.unreadable]
    )
