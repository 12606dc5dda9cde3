"""`list`, and its table: whole in a pipe, and fitted to the width of a terminal."""

import os
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

import click
import msgspec

from fm_deliver.cli import options, output
from fm_deliver.cli.output import harmless
from fm_deliver.fleet.listing import overview, overviews
from fm_deliver.fleet.rows import AgentRow, Overview
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reading import reported_fields
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import gravest
from fm_deliver.places.setup import Setup

if TYPE_CHECKING:
    from rich.text import Text

_FOR_SCRIPTS = "A script can follow changes with `fm-deliver events --follow`."
_NOBODY = "No pane has an agent."
HEADINGS = ("NAME", "HOST", "TARGET", "HARNESS", "ACTIVITY", "FOR", "STORED", "DIRECTORY")
NOTE = "IN THE WAY"
_GAP = "  "
_SHRINKING = ("DIRECTORY", "TARGET", "HOST", "NAME", "HARNESS")
_NARROWEST = 10
_LEAST_NOTE = 32
_STYLES = {"blocked": "red", "unreachable": "red", "unreadable": "red", "unknown": "yellow"}


@click.command("list")
@click.option(
    "--host", "hosts", metavar="HOST", multiple=True, help="List that machine instead. Repeatable."
)
@click.option("--local", is_flag=True, help="List this machine as well as each --host.")
@click.option("--live", is_flag=True, help="Keep the table up to date, until Ctrl-C.")
@options.explain
@options.json
def list_command(hosts: tuple[str, ...], local: bool, live: bool, explain: bool, json: bool) -> int:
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


def _keep_drawing(machines: list[str | None], setup: Setup | None) -> None:
    from rich.console import Group
    from rich.live import Live
    from rich.text import Text

    with Live(Text("Asking…"), screen=True, auto_refresh=False, redirect_stderr=False) as view:
        view.refresh()
        for found in overviews(machines, setup=setup):
            width, height = view.console.size
            lines = [*faults(found), *table_lines(found)]
            texts = drawn(lines, width, _home()) if lines else [Text(_NOBODY)]
            if len(texts) > height:
                texts[height - 1 :] = [Text(f"  and {len(texts) - height + 1} more lines")]
            view.update(Group(*texts), refresh=True)


def _home() -> PurePath:
    return PurePath(os.path.expanduser("~"))


_STYLES |= {"gone": "red", "idle": "green", "busy": "cyan"}


_HELD_UP = {
    "no_watch": "no `fm-deliver watch` is running",
    "unconfirmed": "one is unconfirmed; see `fm-deliver log`",
    "failed": "one can't be sent; see `fm-deliver queue list`",
    "paused": "the queue is paused; `fm-deliver queue resume` goes on",
    "turn_failed": "`fm-deliver queue resume` goes on",
    "turn_interrupted": "its turn was interrupted; `fm-deliver queue resume` goes on",
    "agent_gone": "the agent that had the tasks has ended",
}


_CRASHED = "crashed; `fm-deliver relaunch --resume` resumes it"
_OBSTACLES = {
    Reason.COPY_MODE: "scrolled back",
    Reason.NO_COMPOSER: "something hides the composer",
}


class Line(NamedTuple):
    cells: dict[str, str | None]
    note: str
    needs_person: bool = True


def table_lines(found: Overview) -> list[Line]:
    lost = [
        Line({"HOST": each.host, "ACTIVITY": "unreachable"}, each.detail)
        for each in found.unreachable
    ]
    stranded = [
        Line(
            {"HOST": each.host, "TARGET": each.target, "STORED": str(each.stored)},
            "held up: no agent was found there; see `fm-deliver log`",
        )
        for each in found.stranded
    ]
    agents = [_line(row) for row in found.rows]
    urgent = sum(line.needs_person for line in agents)
    return [*lost, *agents[:urgent], *stranded, *agents[urgent:]]


def faults(found: Overview) -> list[Line]:
    """For a view that has no stderr to name them on."""
    return [
        Line({"HOST": u.host, "TARGET": u.backend, "ACTIVITY": "unreadable"}, u.detail)
        for u in found.unreadable
    ]


def drawn(shown: list[Line], width: int, home: PurePath) -> list["Text"]:
    """Empty columns are left out. A note goes under its row unless there is room beside it."""
    from rich.cells import cell_len
    from rich.text import Text

    rows = [_shortened(line, home) for line in shown]
    widths = {
        heading: max(cell_len(heading), *(cell_len(row.get(heading, "")) for row in rows))
        for heading in HEADINGS
        if any(heading in row for row in rows)
    }

    def spare() -> int:
        return width - 2 - sum(widths.values()) - len(_GAP) * (len(widths) - 1)

    for heading in _SHRINKING:
        if heading in widths and spare() < 0:
            widths[heading] = max(min(widths[heading], _NARROWEST), widths[heading] + spare())
    beside = spare() >= _LEAST_NOTE and any(line.note for line in shown)

    def cells(row: dict[str, str]) -> Text:
        return Text(_GAP).join(
            Text(
                _fitted(row.get(heading, "-"), size),
                _STYLES.get(row.get(heading, ""), "") if heading == "ACTIVITY" else "",
            )
            for heading, size in widths.items()
        )

    head = cells({heading: heading for heading in widths})
    result = [Text.assemble("  ", head, _GAP + NOTE if beside else "", style="bold")]
    for line, row in zip(shown, rows, strict=True):
        result.append(Text.assemble(("! ", "bold red") if line.needs_person else "  ", cells(row)))
        note = harmless(line.note)
        if note and beside:
            result[-1].append(_GAP + note, "yellow")
        elif note:
            result.append(Text(f"    {note}", "yellow"))
    for text in result:
        text.rstrip()
        text.truncate(width, overflow="ellipsis")
    return result


def _line(row: AgentRow) -> Line:
    reading = row.reading
    cells = {
        "NAME": row.name,
        "HOST": reading.host,
        "TARGET": reading.target,
        "HARNESS": reading.harness,
        "ACTIVITY": reading.activity,
        "FOR": None if row.activity_ms is None else _duration(row.activity_ms // 1000),
        "STORED": str(row.stored) if row.stored else None,
        "DIRECTORY": row.cwd,
    }
    notes = [_obstacle(row)]
    if row.held_up in _HELD_UP:
        notes.insert(0, f"held up: {_HELD_UP[row.held_up]}")
    if (turn := reading.last_turn) and turn.outcome == "failed":
        until = f" until {output.clock(turn.retry_at)}" if turn.retry_at else ""
        then = f", retrying at {output.clock(row.retry_at)}" if row.retry_at else until
        notes.insert(0, f"turn failed: {turn.cause}{then}")
    return Line(cells, "; ".join(filter(None, notes)), row.needs_person)


def _obstacle(row: AgentRow) -> str:
    reading = row.reading
    if reading.activity == "gone":
        return "`fm-deliver relaunch --resume` resumes it" if row.held_up else _CRASHED
    if dialog := reading.dialog:
        return f"{dialog.kind} dialog: {dialog.question}".removesuffix(": ")
    if reading.composer == "pending":
        return f"draft: {' '.join((reading.text or '').split())}"
    if reading.composer == "unknown":
        return _OBSTACLES.get(reading.reason, reading.reason.replace("_", " "))
    return ""


def _duration(seconds: int) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size}{unit}"
    return f"{seconds}s"


def _shortened(line: Line, home: PurePath) -> dict[str, str]:
    cells = {heading: cell for heading, cell in line.cells.items() if cell}
    directory = PurePath(cells.get("DIRECTORY", ""))
    if "HOST" not in cells and directory.is_relative_to(home):
        cells["DIRECTORY"] = str("~" / directory.relative_to(home))
    return {heading: harmless(cell) for heading, cell in cells.items()}


def _fitted(text: str, width: int) -> str:
    """The middle goes, because the ends of a path or a target tell the most."""
    from rich.cells import cell_len, set_cell_size

    if cell_len(text) > width:
        head = set_cell_size(text, width // 3) + "…"
        tail = text[-width:]
        while cell_len(head + tail) > width:
            tail = tail[1:]
        text = head + tail
    return set_cell_size(text, width)
