import os
from pathlib import PurePath

import click
import msgspec

from fm_deliver.api.overview import overview, overviews
from fm_deliver.api.rows import Overview
from fm_deliver.api.setup import Setup
from fm_deliver.cli import list_table, options, output
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reading import reported_fields
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import gravest

_FOR_SCRIPTS = "A script can follow changes with `fm-deliver events --follow`."
_NOBODY = "No pane has an agent."


@click.command("list")
@click.option(
    "--host", "hosts", metavar="HOST", multiple=True, help="List that machine instead. Repeatable."
)
@click.option("--local", is_flag=True, help="List this machine as well as each --host.")
@click.option("--live", is_flag=True, help="Keep the table up to date, until Ctrl-C.")
@options.explain
@options.json
def command(hosts: tuple[str, ...], local: bool, live: bool, explain: bool, json: bool) -> int:
    """List every agent. Those that need a person come first.

    All multiplexers and hosts are asked at once. A host that can't be reached is a row. A
    multiplexer that runs but can't be read is named, and sets the exit code.

    \b
    Example:
      fm-deliver list --live --local --host build1 --host build2
    """
    here = local or not hosts
    machines: list[str | None] = [None, *hosts] if here else [*hosts]
    setup = options.load_setup() if here else None
    if live:
        if json or explain:
            raise click.UsageError(f"--live takes no --json or --explain. {_FOR_SCRIPTS}")
        if not output.on_terminal():
            raise InputError(Reason.BAD_ARGUMENT, f"--live draws on a terminal. {_FOR_SCRIPTS}")
        _keep_drawing(machines, setup)
    found = overview(machines, setup=setup)
    if json:
        _as_json(found, explain)
    elif explain:
        for row in found.rows:
            output.reading({"target": row.reading.target}, row.reading, json, explain)
        _table(msgspec.structs.replace(found, rows=[]))
    elif not _table(found):
        output.tell(_NOBODY)
    return gravest(
        [
            output.failure(
                Error(each.reason, each.detail),
                json,
                kind="unreadable",
                backend=each.backend,
                host=each.host,
                needs_person=True,
            )
            for each in found.unreadable
        ]
    )


def _as_json(found: Overview, explain: bool) -> None:
    asdict = msgspec.structs.asdict
    for host in found.unreachable:
        output.as_json({"kind": "unreachable", **asdict(host), "needs_person": True})
    for pane in found.stranded:
        output.as_json({"kind": "stranded", **asdict(pane), "needs_person": True})
    for row in found.rows:
        fields = asdict(row)
        reading = reported_fields(fields.pop("reading"), explain=explain)
        output.as_json({"kind": "agent", **reading, **fields, "needs_person": row.needs_person})


def _table(found: Overview) -> bool:
    """Whether there was anything to show."""
    lines = list_table.lines(found)
    if lines and output.on_terminal():
        from rich.console import Console

        console = Console()
        for text in list_table.drawn(lines, console.width, _home()):
            console.print(text, soft_wrap=True)
    elif lines:
        rows = [[*map(line.cells.get, list_table.HEADINGS), line.note] for line in lines]
        output.table((*list_table.HEADINGS, list_table.NOTE), rows)
    return bool(lines)


def _keep_drawing(machines: list[str | None], setup: Setup | None) -> None:
    from rich.console import Group
    from rich.live import Live
    from rich.text import Text

    with Live(Text("Asking…"), screen=True, auto_refresh=False, redirect_stderr=False) as view:
        view.refresh()
        for found in overviews(machines, setup=setup):
            width, height = view.console.size
            lines = [*list_table.faults(found), *list_table.lines(found)]
            texts = list_table.drawn(lines, width, _home()) if lines else [Text(_NOBODY)]
            if len(texts) > height:
                texts[height - 1 :] = [Text(f"  and {len(texts) - height + 1} more lines")]
            view.update(Group(*texts), refresh=True)


def _home() -> PurePath:
    return PurePath(os.path.expanduser("~"))
