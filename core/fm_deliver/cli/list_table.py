"""The table of `list`: its lines, and how they are fitted to the width of a terminal."""

import textwrap
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from fm_deliver.cli import output
from fm_deliver.cli.output import harmless
from fm_deliver.fleet.rows import AgentRow, Overview
from fm_deliver.model.reasons import Reason

if TYPE_CHECKING:
    from rich.text import Text

NOBODY = "No pane has an agent."
HEADINGS = ("NAME", "HOST", "TARGET", "HARNESS", "ACTIVITY", "FOR", "STORED", "DIRECTORY")
NOTE = "IN THE WAY"
_GAP = "  "
_SHRINKING = ("DIRECTORY", "TARGET", "HOST", "NAME", "HARNESS")
_NARROWEST = 10
_LEAST_NOTE = 32
_INDENT = "    "
_MOST_NOTE_ROWS = 3
STYLES = {"blocked": "red", "unreachable": "red", "unreadable": "red", "unknown": "yellow"}
STYLES |= {"gone": "red", "idle": "green", "busy": "cyan"}


_HELD_UP = {
    "no_watch": "no `fm-deliver watch` is running",
    "unconfirmed": "a message is unconfirmed; see `fm-deliver log`",
    "failed": "a message can't be sent; see `fm-deliver queue list`",
    "paused": "the queue is paused; run {resume}",
    "turn_failed": "fix that, then run {resume}",
    "turn_interrupted": "its turn was interrupted; run {resume}",
    "agent_gone": "the agent that had the tasks has ended",
}


_OBSTACLES = {
    Reason.COPY_MODE: "scrolled back",
    Reason.NO_COMPOSER: "the input box is hidden",
}


class Line(NamedTuple):
    cells: dict[str, str | None]
    note: str
    needs_person: bool = True
    advises: bool = True
    """The note says what to do, so it is folded where another would be cut."""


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


def troubles(found: Overview) -> list[Line]:
    """All but the agents, for a view that has no stderr to name them on."""
    unreadable = [
        Line({"HOST": u.host, "TARGET": u.backend, "ACTIVITY": "unreadable"}, u.detail)
        for u in found.unreadable
    ]
    return [*unreadable, *table_lines(replace(found, rows=[]))]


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
                fitted(row.get(heading, "-"), size),
                STYLES.get(row.get(heading, ""), "") if heading == "ACTIVITY" else "",
            )
            for heading, size in widths.items()
        )

    head = cells({heading: heading for heading in widths})
    result = [Text.assemble("  ", head, _GAP + NOTE if beside else "", style="bold")]
    for line, row in zip(shown, rows, strict=True):
        result.append(Text.assemble(("! ", "bold red") if line.needs_person else "  ", cells(row)))
        note = harmless(line.note)
        if note and beside and (not line.advises or cell_len(_GAP + note) <= spare()):
            result[-1].append(_GAP + note, "yellow")
        elif note:
            below = _folded(note, width - len(_INDENT)) if line.advises else [note]
            result += [Text(_INDENT + each, "yellow") for each in below]
    for text in result:
        text.rstrip()
        text.truncate(width, overflow="ellipsis")
    return result


def _folded(note: str, width: int) -> list[str]:
    """The last row has all the rest, which may be a long draft."""
    rows = textwrap.wrap(note, max(width, _NARROWEST), break_on_hyphens=False)
    last = _MOST_NOTE_ROWS - 1
    return [*rows[:last], " ".join(rows[last:])] if rows[last:] else rows


def _line(row: AgentRow) -> Line:
    reading = row.reading
    cells = {
        "NAME": row.name or row.window,
        "HOST": reading.host,
        "TARGET": reading.target,
        "HARNESS": reading.harness,
        "ACTIVITY": reading.activity,
        "FOR": None if row.activity_ms is None else duration(row.activity_ms // 1000),
        "STORED": str(row.stored) if row.stored else None,
        "DIRECTORY": row.cwd,
    }
    advises = row.held_up in _HELD_UP or reading.activity == "gone"
    return Line(cells, note(row), row.needs_person, advises)


def note(row: AgentRow, *, dialog: bool = True) -> str:
    """What is in the way. A caller that shows the dialog itself has that left out."""
    reading = row.reading
    notes = [_obstacle(row)] if dialog or not reading.dialog else []
    if row.held_up in _HELD_UP:
        advice = _HELD_UP[row.held_up].format(resume=_command(row, "queue resume"))
        notes.insert(0, f"held up: {advice}")
    if (turn := reading.last_turn) and turn.outcome == "failed":
        until = f" until {output.clock(turn.retry_at)}" if turn.retry_at else ""
        then = f", retrying at {output.clock(row.retry_at)}" if row.retry_at else until
        notes.insert(0, f"turn failed: {turn.cause}{then}")
    return "; ".join(filter(None, notes))


def _command(row: AgentRow, verb: str, *more: str) -> str:
    target = row.name or row.reading.target or row.full_target
    return output.command(verb, target, row.reading.host, *more)


def _obstacle(row: AgentRow) -> str:
    reading = row.reading
    if reading.activity == "gone":
        advice = f"{_command(row, 'relaunch', '--resume')} resumes it"
        return advice if row.held_up else f"crashed; {advice}"
    if dialog := reading.dialog:
        return f"{dialog.kind} dialog: {dialog.question}".removesuffix(": ")
    if reading.composer == "pending":
        return f"draft: {' '.join((reading.text or '').split())}"
    if reading.composer == "unknown":
        return _OBSTACLES.get(reading.reason, reading.reason.replace("_", " "))
    return ""


def duration(seconds: int) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size}{unit}"
    return f"{seconds}s"


def _shortened(line: Line, home: PurePath) -> dict[str, str]:
    cells = {heading: cell for heading, cell in line.cells.items() if cell}
    if folder := directory(cells.get("DIRECTORY"), cells.get("HOST"), home):
        cells["DIRECTORY"] = folder
    return {heading: harmless(cell) for heading, cell in cells.items()}


def directory(cwd: str | None, host: str | None, home: PurePath) -> str | None:
    if cwd and not host and PurePath(cwd).is_relative_to(home):
        return str("~" / PurePath(cwd).relative_to(home))
    return cwd


def fitted(text: str, width: int) -> str:
    """The middle goes, because the ends of a path or a target tell the most."""
    from rich.cells import cell_len, set_cell_size

    if cell_len(text) > width:
        head = set_cell_size(text, width // 3) + "…"
        tail = text[-width:]
        while cell_len(head + tail) > width:
            tail = tail[1:]
        text = head + tail
    return set_cell_size(text, width)
