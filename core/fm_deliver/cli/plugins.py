import click

from fm_deliver.api.setup import Setup
from fm_deliver.cli import options, output
from fm_deliver.model.backend import CHECKS
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason


@click.command("plugins")
@options.json
def command(json: bool) -> None:
    """List the backends and harnesses, and what each was checked on.

    \b
    Example:
      fm-deliver plugins
    """
    registry = Setup().registry
    for name in registry.backends:
        try:
            registry.backend(name)
        except Error as error:
            if error.reason is Reason.BAD_PLUGIN:
                registry.pass_over(name, error.detail)
    offers = [("backend", name, spec.checked) for name, spec in sorted(registry.backends.items())]
    offers += [("harness", name, one.checked) for name, one in sorted(registry.harnesses.items())]
    rows = []
    for kind, name, checked in offers:
        origin = registry.origins[kind, name]
        rows.append((kind, name, CHECKS[checked.how], ", ".join(checked.versions), origin))
        if json:
            how = {"checked": checked.how, "verified": checked.verified}
            output.as_json(
                {"kind": kind, "name": name, **how, "versions": checked.versions, "origin": origin}
            )
    if not json:
        output.table(("KIND", "NAME", "CHECKED", "VERSIONS", "ORIGIN"), rows)
    for problem in registry.problems:
        output.tell(f"Skipped the plugin {problem.plugin}: {problem.detail}")
        if json:
            output.as_json({"kind": "broken", "name": problem.plugin, "detail": problem.detail})
