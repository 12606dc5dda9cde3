"""`classify` and `record`."""

from pathlib import Path

import click

from fm_deliver.api.captures import classify_file, record
from fm_deliver.cli import options, output
from fm_deliver.model.errors import InputError
from fm_deliver.model.receipt import gravest


@click.command("classify")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--plain", is_flag=True, help="Ignore colours, styles and the cursor.")
@options.harness
@options.explain
@options.json
def classify_command(
    files: tuple[str, ...], plain: bool, harness: str | None, explain: bool, json: bool
) -> int:
    """Read a saved screen, as `state` reads a live one.

    Use it to test a harness file on a screen that `record` saved. Each FILE can be up to 16 MB.

    A NAME.json beside the file can add `cols`, `rows`, `cursor`, `cursor_visible`, `foreground` and
    `harness`.

    \b
    Example:
      fm-deliver classify --explain stuck.ansi
    """
    setup = options.load_setup()
    codes = []
    for file in files:
        try:
            reading = classify_file(Path(file), setup, harness=harness, plain=plain)
        except InputError as error:
            codes.append(output.failure(error, json, file=file))
        else:
            output.reading({"file": file}, reading, json, explain)
    return gravest(codes)


@click.command("record")
@options.target
@options.host
@click.argument("name", required=False)
@click.option(
    "--scenario", metavar="TEXT", default="", help="A sentence that says what the screen shows."
)
@options.json
def record_command(
    target: str, name: str | None, scenario: str, harness: str | None, host: str | None, json: bool
) -> None:
    """Save an agent's screen, for a bug report or a test.

    It writes NAME.ansi and NAME.json, which `classify` can read. It never overwrites a file. NAME
    is a path, and defaults to the kind of agent and the time.

    The screen may show private things. Read both files before you share them.

    \b
    Example:
      fm-deliver record %3 stuck --scenario "An empty input box, read as a draft."
    """
    saved = record(
        target, name, scenario=scenario, harness=harness, host=host, setup=options.load_setup()
    )
    output.tell(
        "The screen, its title and the command lines may be private: read both files before you "
        f"share them. `truth` in {saved.sidecar} is only how fm-deliver read the screen. Correct "
        "it if it is wrong."
    )
    if json:
        output.as_json(saved)
    else:
        output.result("\n".join(map(output.harmless, (saved.file, saved.sidecar))))
