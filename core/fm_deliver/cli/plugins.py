import click

from fm_deliver.api.setup import Setup
from fm_deliver.cli import options, output


@click.command("plugins")
@options.json
def command(json: bool) -> None:
    """List the backends and harnesses, and what each was checked on.

    \b
    Example:
      fm-deliver plugins
    """
    registry = Setup().registry
    offers = [("backend", name, spec.checked) for name, spec in sorted(registry.backends.items())]
    offers += [("harness", name, one.checked) for name, one in sorted(registry.harnesses.items())]
    rows = [
        (kind, name, checked.how, checked.versions, registry.origins[kind, name])
        for kind, name, checked in offers
    ]
    if json:
        for row in rows:
            output.as_json(dict(zip(_FIELDS, row, strict=True)))
    else:
        shown = [(*row[:3], ", ".join(row[3]), row[4]) for row in rows]
        output.table([field.upper() for field in _FIELDS], shown)
    for problem in registry.problems:
        output.tell(f"Skipped the plugin {problem.plugin}: {problem.detail}")
        if json:
            output.as_json({"kind": "broken", "name": problem.plugin, "detail": problem.detail})


_FIELDS = ("kind", "name", "checked", "versions", "origin")
