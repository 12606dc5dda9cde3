import click

from fm_deliver.api.recording import record
from fm_deliver.cli import options, output


@click.command("record")
@options.target
@options.host
@click.argument("name", required=False)
@click.option("--scenario", metavar="TEXT", default="", help="A sentence on what was done.")
@options.json
def command(
    target: str, name: str | None, scenario: str, harness: str | None, host: str | None, json: bool
) -> None:
    """Save a pane as a test case, which `classify` reads back.

    It writes NAME.ansi and NAME.json, and overwrites nothing. NAME is a path, by default the agent
    and the time. The screen may be private: read both files before you share them.

    \b
    Example:
      fm-deliver record %3 stuck --scenario "An empty composer, read as a draft."
    """
    saved = record(
        target, name, scenario=scenario, harness=harness, host=host, setup=options.setup_for(host)
    )
    output.tell(
        "The screen, its title and the command lines may be private: read both files before you "
        f"share them. `truth` in {saved.sidecar} is only our reading; correct it if it is wrong."
    )
    if json:
        output.as_json(saved)
    else:
        output.result("\n".join(map(output.harmless, (saved.file, saved.sidecar))))
