"""Naming a dialog and its choices. Safety never depends on this: see `locate`."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from fm_deliver.composer.marks import WIDEST_ROW
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Dialog
from fm_deliver.model.rules import Pattern
from fm_deliver.model.screen_rules import DialogRule
from fm_deliver.screen.grid import Grid

_MARGIN = " │┃"
_NUMBER = re.compile(r"\d+\. +")
_AFTER_LABEL = re.compile(
    r"  .*| ✔.*| ← current| \((?:[a-z]|esc|tab|enter|shift\+tab)(?: or \w)*\)"
)
_UNMARKED = Pattern(r"^ +\d+\. +(?P<label>.*)")
_QUESTION = Pattern(r"(?P<question>\w.*\?)(?: \(.*\))?[ │]*$")
_TALLEST = 60
_TALLEST_QUESTION = 16
_ROWS_FROM_FOOTER = 4
_MOST_ROWS_BETWEEN_CHOICES = 5


class Sighting(Struct, frozen=True, kw_only=True):
    dialog: Dialog
    row: int
    """Of the selected choice, or else of the question."""
    rule: DialogRule
    text: tuple[str, ...]
    """Its rows down to the first choice."""


class _Choices(Struct, frozen=True):
    labels: list[str]
    selected: int | None
    first_row: int
    selected_row: int
    numbered: bool = False


def find_dialog(grid: Grid, harness: Harness, above: int | None = None) -> Sighting | None:
    """The lowest dialog. One that waits `above` a composer's row has no choice selected."""
    rows = {y: row[:WIDEST_ROW] for y, row in enumerate(grid.rows[:above]) if row}
    rows = dict(list(rows.items())[-_TALLEST:])
    sightings = [
        ((bool(found.dialog.choices), found.row, question_row), found)
        for kind, rule in harness.dialogs.items()
        for question_row, found in _sight(
            grid, rows, kind, rule if above is None else replace(rule, marks="", choice=_UNMARKED)
        )
    ]
    return max(sightings, key=lambda entry: entry[0])[1] if sightings else None


def _sight(
    grid: Grid, rows: dict[int, str], kind: str, rule: DialogRule
) -> Iterator[tuple[int, Sighting]]:
    if rule.footer:
        yield from _sight_by_footer(rows, kind, rule, rule.footer)
        return
    choices = _marked_list(rows, rule.marks)
    if rule.question is None:
        if choices is None or not choices.numbered or len(choices.labels) < 2:
            return
        asked, question = -1, _nearest_question(rows, choices.first_row)
    else:
        found = _last_match(rows, rule.question, choices.first_row if choices else len(grid.rows))
        if found is None:
            return
        asked, question = found
        if rule.choice:
            choices = _matched_list(grid, rows, rule.choice, asked)
    if choices is None and (rule.marks or rule.choice) and not rule.overlay:
        return
    choices = choices or _Choices([], None, asked, asked)
    dialog = Dialog(
        kind=kind, question=question, choices=tuple(choices.labels), selected=choices.selected
    )
    top = (rule.top and _last_match(rows, rule.top, asked)) or (asked, question)
    text = tuple(
        row.strip(_MARGIN) for y, row in rows.items() if 0 <= top[0] <= y < choices.first_row
    )
    yield asked, Sighting(dialog=dialog, row=choices.selected_row, rule=rule, text=text)


def _sight_by_footer(
    rows: dict[int, str], kind: str, rule: DialogRule, footer: Pattern
) -> Iterator[tuple[int, Sighting]]:
    for y in list(rows)[-_ROWS_FROM_FOOTER:]:
        if footer.search(rows[y]):
            near = {at: row for at, row in rows.items() if at >= y - _TALLEST_QUESTION}
            asked, question = _last_match(near, _QUESTION, y) or (y, "")
            text = tuple(row.strip(_MARGIN) for at, row in near.items() if asked <= at < y)
            dialog = Dialog(kind=kind, question=question)
            yield asked, Sighting(dialog=dialog, row=y, rule=rule, text=text)


def _last_match(rows: dict[int, str], pattern: Pattern, end: int) -> tuple[int, str] | None:
    for y, row in reversed(rows.items()):
        if y < end and (found := pattern.search(row)):
            return y, (found.groupdict().get("question") or found[0]).strip(_MARGIN)
    return None


def _nearest_question(rows: dict[int, str], end: int) -> str:
    above = [row.strip(_MARGIN) for y, row in rows.items() if y < end][-3:]
    return next((row for row in reversed(above) if row.endswith("?")), "")


def _marked_list(rows: dict[int, str], marks: str) -> _Choices | None:
    """The lowest row that starts with a mark, and the rows that line up with it."""
    marked = [y for y, row in rows.items() if _starts_with_mark(row, marks)]
    if not marked:
        return None
    y = marked[-1]
    row = rows[y]
    column = len(row) - len(row.lstrip(_MARGIN)) + 2
    numbered = bool(_NUMBER.match(row, column))
    before = list(_neighbours(rows, y, -1, column, numbered))[::-1]
    members = [*before, y, *_neighbours(rows, y, 1, column, numbered)]
    labels = [_label(rows[member][column:]) for member in members]
    return _Choices(labels, len(before), members[0], y, numbered)


def _starts_with_mark(row: str, marks: str) -> bool:
    text = row.lstrip(_MARGIN)
    return text[1:2] == " " and text[0] in marks


def _neighbours(
    rows: dict[int, str], y: int, step: int, column: int, numbered: bool
) -> Iterator[int]:
    """Descriptions may come between numbered choices. Others end at the first gap."""
    misses = 0
    while misses <= (_MOST_ROWS_BETWEEN_CHOICES if numbered else 0):
        y += step
        row = rows.get(y, "")
        aligned = len(row) > column and not row[:column].strip(_MARGIN)
        if aligned and (not numbered or _NUMBER.match(row, column)):
            misses = 0
            yield y
            if step < 0 and row.startswith("1. ", column):
                return
        else:
            misses += 1


def _label(text: str) -> str:
    text = text.strip(_MARGIN + "✓")
    number = _NUMBER.match(text)
    return _AFTER_LABEL.sub("", text[number.end() if number else 0 :])


def _matched_list(
    grid: Grid, rows: dict[int, str], pattern: Pattern, asked: int
) -> _Choices | None:
    found = [
        (y, match)
        for y, row in rows.items()
        if y > asked
        for match in pattern.compiled.finditer(row)
    ]
    if not found:
        return None
    label = "label" if "label" in pattern.compiled.groupindex else 0
    if "mark" in pattern.compiled.groupindex:
        marked = [number for number, (_, match) in enumerate(found) if match["mark"]]
    else:
        papers = [grid.style(y, max(match.start(label), 0)).bg for y, match in found]
        marked = [number for number, paper in enumerate(papers) if papers.count(paper) == 1]
    selected = marked[0] if len(marked) == 1 else None
    labels = [_label(match[label] or "") for _, match in found]
    return _Choices(labels, selected, found[0][0], found[selected or 0][0])
