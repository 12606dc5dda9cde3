from pathlib import Path

import click

from fm_deliver.api.captures import classify_file
from fm_deliver.cli import options, output
from fm_deliver.model.errors import InputError
from fm_deliver.model.receipt import gravest


@click.command("classify")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--plain", is_flag=True, help="Discard styles and the cursor.")
@options.harness
@options.explain
@options.json
def command(
    files: tuple[str, ...], plain: bool, harness: str | None, explain: bool, json: bool
) -> int:
    """Read saved screens.

    A NAME.json beside a file may give `cols`, `rows`, `cursor`, `cursor_visible`, `foreground`
    and `harness`. A file is at most 16 MB.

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
