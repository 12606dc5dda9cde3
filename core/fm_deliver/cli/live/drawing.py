"""The two sides of the view as `Text`, in which nothing that a pane wrote is taken for markup."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from rich.text import Text

from fm_deliver.cli import list_table
from fm_deliver.cli.output import harmless
from fm_deliver.fleet.board import Board, key_of, target_of
from fm_deliver.fleet.rows import AgentRow
from fm_deliver.model.reading import Dialog

_LEAST_NAME = 12
_ROOMY_NAME = 20
_FIGURES = ("FOR", "QUEUE", "CTX")
_LONGEST_REPLY = 20_000
"""Of a longer one the end is shown, which holds the conclusion."""


def label(row: AgentRow) -> str:
    folder = PurePath(row.cwd or "").name
    address = target_of(row).rpartition(":")[2]
    name = row.name or f"{row.window or folder} {address}".lstrip()
    return harmless(f"{name} @{row.reading.host}" if row.reading.host else name)


def agents(board: Board, top: int, width: int, height: int) -> Text:
    """A heading, and the rows from `top` on."""
    rows, chosen = board.rows, board.chosen
    if not rows:
        is_narrowed = board.filter.strip() or any(board.only)
        nobody = "No agent matches the filter." if is_narrowed else list_table.NOBODY
        return Text(f" {nobody if board.overview else 'Asking…'}", "dim")
    sizes = {"HARNESS": 8, "STATE": 7, "FOR": 3, "QUEUE": 5, "CTX": 4}

    def spare() -> int:
        return width - 3 - sum(sizes.values()) - len(sizes)

    for heading in ("HARNESS", "FOR", "CTX", "QUEUE"):
        if spare() < (_ROOMY_NAME if heading == "HARNESS" else _LEAST_NAME):
            del sizes[heading]
    sizes = {"AGENT": max(spare(), 1), **sizes}

    def line(cells: dict[str, str], *, plain: bool = False) -> Text:
        return Text(" ").join(
            Text(
                cells[heading].rjust(size)
                if heading in _FIGURES
                else list_table.fitted(cells[heading], size),
                "" if plain or heading != "STATE" else list_table.STYLES.get(cells[heading], ""),
            )
            for heading, size in sizes.items()
        )

    lines = [Text.assemble("   ", line({heading: heading for heading in sizes}), style="dim")]
    for row in rows[top : top + height - 1]:
        mark, colour = _mark(board, row)
        if chosen and key_of(row) == key_of(chosen):
            lines.append(Text.assemble(f" {mark} ", line(_cells(row), plain=True), style="reverse"))
        else:
            lines.append(Text.assemble(" ", (mark, colour), " ", line(_cells(row))))
    return Text("\n", no_wrap=True).join(lines)


def _mark(board: Board, row: AgentRow) -> tuple[str, str]:
    if row.needs_person:
        return "!", "bold red"
    return ("●", "green") if board.is_unread(row) else (" ", "")


def _cells(row: AgentRow) -> dict[str, str]:
    minutes = None if row.activity_ms is None else row.activity_ms // 60_000
    return {
        "AGENT": label(row),
        "HARNESS": harmless(row.reading.harness or ""),
        "STATE": row.reading.activity,
        "FOR": "" if minutes is None else list_table.duration(minutes * 60) if minutes else "<1m",
        "QUEUE": str(row.stored or ""),
        "CTX": _tokens(row.reading.context_tokens),
    }


def _tokens(count: int | None) -> str:
    if not count or count < 1000:
        return str(count or "")
    return f"{count // 1000}k" if count < 1_000_000 else f"{count / 1_000_000:.1f}M"


def summary(board: Board) -> Text:
    rows = board.overview.rows if board.overview else []
    needy, unread = sum(row.needs_person for row in rows), sum(map(board.is_unread, rows))
    parts = [f"{len(rows)} agent{'s' * (len(rows) != 1)}"]
    if needy:
        parts.append(f"! {needy} need{'s' * (needy == 1)} you")
    if unread:
        parts.append(f"● {unread} unread")
    if board.filter.strip():
        parts.append(f"{len(board.rows)} with “{harmless(board.filter)}”")
    return Text("   ".join(parts), "dim")


def keys(offered: Mapping[str, str], width: int) -> Text:
    """On as many lines as they need. Textual's `Footer` cuts the last ones off."""
    lines = [Text()]
    for key, does in offered.items():
        hint = Text.assemble(" ", (key, "bold"), " ", (does, "dim"), " ")
        if lines[-1] and lines[-1].cell_len + hint.cell_len > width:
            lines.append(Text())
        lines[-1].append(hint)
    return Text("\n").join(lines)


def details(row: AgentRow, reply: Text | None, home: PurePath, width: int) -> Text:
    reading = row.reading
    facts = " · ".join(filter(None, (reading.harness, reading.model, target_of(row))))
    lines = [Text(label(row), "bold"), Text(harmless(facts), "dim")]
    if folder := list_table.directory(row.cwd, reading.host, home):
        lines.append(Text(harmless(folder), "dim"))
    if note := list_table.note(row, dialog=False):
        lines.append(Text(harmless(note), "red" if row.needs_person else "dim"))
    lines.append(Text())
    if reading.dialog:
        lines += _dialog(reading.dialog, width)
    elif reply is not None:
        lines.append(reply)
    return Text("\n").join(lines)


def _dialog(dialog: Dialog, width: int) -> Sequence[Text]:
    lines = [Text(harmless(dialog.question or f"A {dialog.kind} dialog is open."), "bold"), Text()]
    if dialog.subject and dialog.subject.removeprefix("? ").split() != dialog.question.split():
        lines += [Text(_block(dialog.subject)), Text()]
    if dialog.subject_cut:
        lines += [Text("A part of this may be missing.", "red"), Text()]
    for index, choice in enumerate(dialog.choices):
        box = "" if dialog.ticked is None else "[x] " if index in dialog.ticked else "[ ] "
        wrapped = textwrap.wrap(box + harmless(choice), max(width - 3, _LEAST_NAME))
        lines.append(Text.assemble((f"{index + 1:<3}", "bold"), "\n   ".join(wrapped)))
    return lines


def reply(text: str) -> Text:
    cut = "… `fm-deliver reply` has the start.\n" if len(text) > _LONGEST_REPLY else ""
    return Text.assemble((cut, "dim"), _block(text[-_LONGEST_REPLY:]))


def _block(text: str) -> str:
    lines = text.replace("\r\n", "\n").split("\n")
    return "\n".join(harmless(line.expandtabs(4)) for line in lines)
