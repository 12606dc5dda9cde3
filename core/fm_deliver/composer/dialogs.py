"""Naming a dialog and its choices. Safety never depends on this: see `locate`."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from fm_deliver.composer.marks import WIDEST_ROW
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Dialog
from fm_deliver.model.rules import Pattern
from fm_deliver.model.screen_rules import DialogRule
from fm_deliver.screen.graphemes import index_at, width
from fm_deliver.screen.grid import Grid

_MARGIN = " │┃"
_LINES = " ─╌╭╮╰╯┌┐└┘"
_MORE_CHOICES_ABOVE = "↑"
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
    around_command: str | None = None
    question_rows: tuple[str, ...] = ()


class _Choices(Struct, frozen=True):
    labels: list[str]
    selected: int | None
    first_row: int
    selected_row: int
    numbered: bool = False
    ticked: tuple[int, ...] | None = None


def fingerprint(parts: Iterable[str]) -> str:
    return hashlib.sha256(ascii(list(parts)).encode()).hexdigest()[:12]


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
    if rule.line:
        yield from _sight_on_a_line(grid, kind, rule, rule.line)
        return
    if rule.footer:
        yield from _sight_by_footer(grid, rows, kind, rule, rule.footer)
        return
    choices = _marked_list(rows, rule.marks)
    if rule.question is None:
        if choices is None or not choices.numbered or len(choices.labels) < 2:
            return
        asked, question = -1, _nearest_question(rows, choices.first_row)
    else:
        found = _last_match(rows, rule.question, choices.first_row if choices else len(grid.rows))
        if found is None and rule.tall and rule.yes and choices:
            found = (0, "") if any(map(rule.yes.fullmatch, choices.labels)) else None
        if found is None:
            return
        asked, question = found
        if rule.boxed:
            rows = _box_around(rows, asked, question)
        if rule.choice:
            choices = _matched_list(grid, rows, rule.choice, asked)
    if choices is None and (rule.marks or rule.choice) and not rule.overlay:
        return
    choices = choices or _Choices([], None, asked, asked)
    top = _top(rows, rule.top, asked) if rule.top else (asked, question)
    lost_its_top = top is None or (rule.question is not None and not question)
    start = top[0] if top and not lost_its_top else 0
    text = tuple(
        row.strip(_MARGIN)
        for y, row in rows.items()
        if 0 <= start <= y < choices.first_row and row != _MORE_CHOICES_ABOVE
    )
    seen = _sighting(kind, rule, question, choices, text, cut=lost_its_top)
    yield asked, seen


def _sight_on_a_line(
    grid: Grid, kind: str, rule: DialogRule, line: Pattern
) -> Iterator[tuple[int, Sighting]]:
    """Earlier questions stay on the screen, so only the last line counts."""
    asked = last = grid.last_row()
    # The space that ends a question can put the cursor on the next row.
    wraps = width(grid.row(last)) + 1 >= (grid.cols or WIDEST_ROW)
    if grid.cursor and not last <= grid.cursor[1] <= last + wraps:
        return
    shown = grid.row(last)[:WIDEST_ROW]
    while not (found := line.fullmatch(shown)):
        asked -= 1
        spare = (grid.cols or WIDEST_ROW) - width(grid.row(asked))
        if spare not in (0, 1) or len(shown) > WIDEST_ROW:
            return
        shown = grid.row(asked) + " " * spare + shown
    offered = found["choices"].replace("(", "").replace(")", "").split("/")
    labels = [label for label in offered if label in rule.shortcuts]
    upwards = range(asked - 1, -1, -1)
    # An agent that is told to use no colour reverses nothing either.
    styled = grid.styled and grid.style(asked, 0).fg is not None
    marked = (lambda y: grid.reversed_cells(y, 0)) if styled else grid.row
    above = sorted(takewhile(marked, upwards))
    text = tuple(grid.rows[y] for y in above)
    cut = not styled or len(above) == asked
    choices = _Choices(labels, None, asked, asked)
    seen = _sighting(kind, rule, found["question"], choices, text, cut=cut)
    yield asked, replace(seen, question_rows=(shown,))


def _box_around(rows: dict[int, str], asked: int, question: str) -> dict[int, str]:
    """The box's rows from the question down. Each character keeps its index."""
    before, _, after = rows[asked].partition(question)
    left = width(before.rpartition("│")[0])
    right = width(before + question + after.partition("│")[0])
    box = {}
    for y in takewhile(rows.__contains__, range(asked, max(rows) + 1)):
        start, end = index_at(rows[y], left), index_at(rows[y], right)
        if rows[y][start : start + 1] == "╰":
            break
        box[y] = " " * start + rows[y][start : end + 1]
    return box


def _top(rows: dict[int, str], pattern: Pattern, asked: int) -> tuple[int, str] | None:
    """Two lines just above the question end what it asks about, and are not the dialog's top."""
    above = [y for y in rows if y < asked][-2:]
    closed = len(above) == 2 and not any(rows[y].strip(_LINES) for y in above)
    return _last_match(rows, pattern, above[0] if closed else asked)


def _sighting(
    kind: str,
    rule: DialogRule,
    question: str,
    choices: _Choices,
    text: tuple[str, ...],
    *,
    cut: bool = False,
) -> Sighting:
    marks = [row for row in text if rule.cut and rule.cut.search(row)]
    command = rule.command and rule.command.search("\n".join(r for r in text if r not in marks))
    worded = [row for row in text if row.strip(_LINES)]
    subject = command["command"] if command else "\n".join(worded)
    # Words may wrap anew and stay the same dialog. In a command, every line break counts.
    words = " ".join(" ".join(worded).split())
    told_apart_by = [subject] if command else [] if text else [question, *choices.labels]
    dialog = Dialog(
        kind=kind,
        question=question,
        choices=tuple(choices.labels),
        selected=choices.selected,
        ticked=choices.ticked,
        subject=subject,
        subject_cut=cut or bool(marks) or rule.cuts_silently,
        id=fingerprint([kind, words, *told_apart_by]),
    )
    around = None
    if command:
        start, end = command.span("command")
        around = command.string[:start] + command.string[end:]
    return Sighting(
        dialog=dialog, row=choices.selected_row, rule=rule, text=text, around_command=around
    )


def _sight_by_footer(
    grid: Grid, rows: dict[int, str], kind: str, rule: DialogRule, footer: Pattern
) -> Iterator[tuple[int, Sighting]]:
    for y in list(rows)[-_ROWS_FROM_FOOTER:]:
        if not footer.search(rows[y]):
            continue
        if seen := _read_question(grid, _block_above(rows, y, rule), kind, rule):
            shown = (*seen.question_rows, rows[y])
            yield y + rule.review, replace(seen, row=y, question_rows=shown)
        elif rule.question is None:
            near = {at: row for at, row in rows.items() if at >= y - _TALLEST_QUESTION}
            asked, question = _last_match(near, _QUESTION, y) or (y, "")
            text = tuple(row.strip(_MARGIN) for at, row in near.items() if asked <= at < y)
            yield asked, _sighting(kind, rule, question, _Choices([], None, y, y), text)


def _block_above(rows: dict[int, str], footer: int, rule: DialogRule) -> dict[int, str]:
    """The rows under the rule's `top`, or else those that share the footer's bar."""
    if rule.top:
        top, _ = _last_match(rows, rule.top, footer) or (footer, "")
        return {y: row for y, row in rows.items() if top < y < footer}
    upwards = range(footer - 1, -1, -1)
    barred = takewhile(lambda y: rows.get(y, "").lstrip().startswith(("│", "┃")), upwards)
    return {y: rows[y] for y in sorted(barred)}


def _read_question(
    grid: Grid, block: dict[int, str], kind: str, rule: DialogRule
) -> Sighting | None:
    choices = _matched_list(grid, block, rule.choice, -1) if rule.choice else None
    if choices is None and rule.shortcuts:
        choices = _Choices(list(rule.shortcuts), None, len(grid.rows), len(grid.rows))
    if choices is None:
        return None
    # With no heading, only the place for one's own words tells a question from another list.
    if rule.other and not rule.top:
        typing = rule.typing and rule.typing.search("\n".join(block.values()))
        if not (typing or any(map(rule.other.fullmatch, choices.labels))):
            return None
    above = {y: row.strip(_MARGIN) for y, row in block.items() if y < choices.first_row}
    above = {y: row for y, row in above.items() if any(map(str.isalnum, row))}
    above = {y: row for y, row in above.items() if not (rule.hint and rule.hint.search(row))}
    if rule.question:
        if (found := _last_match(block, rule.question, len(grid.rows))) is None:
            return None
        question, text = found[1], tuple(above.values())
    else:
        # Only the last paragraph: a row of tabs above it changes with every tick.
        paragraph = takewhile(above.__contains__, range(max(above, default=-1), -1, -1))
        text = tuple(above[y] for y in sorted(paragraph))
        question = " ".join(text).removeprefix("? ")
    seen = _sighting(kind, rule, question, choices, text)
    return replace(seen, question_rows=tuple(block.values()))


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
    # The model's words above the choices may have a numbered list of their own.
    firsts = [at for at, (_, match) in enumerate(found) if match.groupdict().get("number") == "1"]
    found = found[max(firsts, default=0) :]
    label = "label" if "label" in pattern.compiled.groupindex else 0
    if "mark" in pattern.compiled.groupindex:
        marked = [number for number, (_, match) in enumerate(found) if match["mark"]]
    else:
        papers = [grid.style(y, max(match.start(label), 0)).bg for y, match in found]
        marked = [number for number, paper in enumerate(papers) if papers.count(paper) == 1]
    selected = marked[0] if len(marked) == 1 else None
    labels = [_label(match[label] or "") for _, match in found]
    boxes = [match.groupdict().get("box") for _, match in found]
    ticked = tuple(at for at, box in enumerate(boxes) if box and box != " ") if any(boxes) else None
    return _Choices(labels, selected, found[0][0], found[selected or 0][0], ticked=ticked)
