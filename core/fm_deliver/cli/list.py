"""`list`: as JSON, as a table, or as the live view."""

import os
from pathlib import PurePath

import click
import msgspec

from fm_deliver.cli import options, output
from fm_deliver.cli.list_table import HEADINGS, NOBODY, NOTE, drawn, table_lines
from fm_deliver.cli.sections import SectionedCommand
from fm_deliver.fleet.attention import Counts
from fm_deliver.fleet.filters import Only
from fm_deliver.fleet.listing import overview
from fm_deliver.fleet.rows import Overview
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reading import reported_fields
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import gravest

_FOR_SCRIPTS = "A script can follow changes with `fm-deliver events --follow`."


@click.command(
    "list",
    cls=SectionedCommand,
    sections={
        "What to show": "--live --count --explain",
        "Which agents": "--only-harness --only-name --only-activity --host --local",
    },
)
@click.option(
    "--host",
    "hosts",
    metavar="HOST",
    multiple=True,
    help="List another machine instead, over ssh. Repeat it for several.",
)
@click.option("--local", is_flag=True, help="With --host: list this machine too.")
@click.option(
    "--live",
    is_flag=True,
    help="Keep the list open and up to date. It has keys to read, send, answer and focus.",
)
@click.option("--count", is_flag=True, help="Print only one line of counts, for a status bar.")
@options.only
@options.explain
@options.json
def list_command(
    hosts: tuple[str, ...],
    local: bool,
    live: bool,
    count: bool,
    explain: bool,
    json: bool,
    **only: tuple[str, ...],
) -> int:
    """List your agents, and what each is doing.

    Agents that need you come first. It looks in every multiplexer that is running.

    A host that can't be reached gets a row that says so. If a multiplexer is running but can't be
    read, the exit code is not 0.

    \b
    Examples:
      fm-deliver list
      fm-deliver list --live
      fm-deliver list --local --host build1 --host build2
    """
    here = local or not hosts
    machines: list[str | None] = [None, *hosts] if here else [*hosts]
    setup = options.load_setup() if here else None
    if count and (live or explain):
        raise click.UsageError("--count takes no --live or --explain.")
    if live:
        if json or explain:
            raise click.UsageError(f"--live takes no --json or --explain. {_FOR_SCRIPTS}")
        wanted = Only.checked(setup, only["only_harness"], only["only_name"], only["only_activity"])
        if not all(map(os.isatty, range(3))):  # Textual reads stdin, and draws on stderr.
            raise InputError(Reason.BAD_ARGUMENT, f"--live needs a terminal. {_FOR_SCRIPTS}")
        from fm_deliver.cli.live.view import show

        return show(machines, wanted, setup or options.load_setup())
    found = overview(machines, setup=setup, **only)
    if count:
        # A status bar shows only stdout, so what can't be read is counted too.
        if json:
            output.as_json(Counts.of(found))
        else:
            output.result(str(Counts.of(found)))
    elif json:
        _as_json(found, explain)
    elif explain:
        for row in found.rows:
            output.reading({"target": row.reading.target}, row.reading, json, explain)
        _table(msgspec.structs.replace(found, rows=[]))
    elif not _table(found):
        output.tell(
            "No agent matches. `fm-deliver list` shows them all." if any(only.values()) else NOBODY
        )
    return gravest(
        [
            output.failure(
                Error(each.reason, each.detail),
                json and not count,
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
    lines = table_lines(found)
    if lines and output.on_terminal():
        from rich.console import Console

        console = Console()
        for text in drawn(lines, console.width, _home()):
            console.print(text, soft_wrap=True)
    elif lines:
        rows = [[*map(line.cells.get, HEADINGS), line.note] for line in lines]
        output.table((*HEADINGS, NOTE), rows)
    return bool(lines)


def _home() -> PurePath:
    return PurePath(os.path.expanduser("~"))
