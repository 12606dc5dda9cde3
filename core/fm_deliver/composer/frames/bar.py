"""A composer right of a bar: a blank row, the text, a blank row, a status row and a foot."""

from fm_deliver.composer.frames.frame import Frame, Line
from fm_deliver.model.rules import Pattern
from fm_deliver.model.screen_rules import ComposerRules, FrameRule
from fm_deliver.screen.debris import without_debris
from fm_deliver.screen.graphemes import index_at
from fm_deliver.screen.grid import Grid

_BAR = "┃"
_FOOT = Pattern(r"( *)╹(▀*)")
_TEXT_OFFSET = 3
_ROWS_UNDER_TEXT = 3


def find_bar(
    grid: Grid, rule: FrameRule, rules: ComposerRules, cursor_row: int | None
) -> Frame | None:
    for y in range(len(grid.rows) - 1, -1 if cursor_row is None else cursor_row, -1):
        if foot := _FOOT.match(grid.rows[y]):
            bar = _Bar(grid, len(foot[1]), foot.end() if foot[2] else None)
            return _above_foot(bar, rule, y, cursor_row)
    if cursor_row is None or len(grid.rows) - cursor_row > _ROWS_UNDER_TEXT:
        return None
    # A tall draft in a short pane pushes the foot off the screen.
    bar = _Bar(grid, grid.row(cursor_row).find(_BAR), None)
    last = cursor_row
    while bar.text(last + 1):
        last += 1
    return _frame(bar, rule, last, len(grid.rows) - 1, status="", cut_off=True)


class _Bar:
    def __init__(self, grid: Grid, left: int, right: int | None) -> None:
        self.grid, self.left, self.right = grid, left, right

    def text(self, y: int) -> str | None:
        """What is beside the bar, short of any sidebar. None if the row is not the composer's."""
        row = self.grid.row(y)
        start = self.left + _TEXT_OFFSET
        if self.left < 0 or row[:start].rstrip(" ") != " " * self.left + _BAR:
            return None
        text = row[start : self.right and index_at(row, self.right)].rstrip(" ")
        return without_debris(self.grid, y, start, text)


def _above_foot(bar: _Bar, rule: FrameRule, foot: int, cursor_row: int | None) -> Frame | None:
    gap = foot - 2
    while bar.text(gap):
        gap -= 1
    # In a short pane the footer is drawn over these rows. Only the cursor can vouch for that.
    if cursor_row is None and (not bar.text(foot - 1) or bar.text(gap) is None):
        return None
    return _frame(bar, rule, gap - 1, foot, status=bar.text(gap + 1) or "", cut_off=False)


def _frame(
    bar: _Bar, rule: FrameRule, last: int, bottom: int, *, status: str, cut_off: bool
) -> Frame | None:
    top = last + 1
    while bar.text(top - 1) is not None:
        top -= 1
    padded = bar.text(top) == ""
    rows = range(top + padded, last + 1)
    if not rows:
        return None
    return Frame(
        rule=rule,
        top=top,
        bottom=bottom,
        lines=tuple(Line(y, bar.left + _TEXT_OFFSET, bar.text(y) or "") for y in rows),
        status=status,
        cut_off=cut_off or not padded,
    )
