"""A composer as screen-reader modes draw it: a prompt and its text, last on the screen."""

from fm_deliver.composer.frames.frame import Frame, Line
from fm_deliver.model.screen_rules import ComposerRules, FrameRule
from fm_deliver.screen.grid import Grid

_ROWS_ABOVE = 8


def find_line(
    grid: Grid, rule: FrameRule, rules: ComposerRules, cursor_row: int | None
) -> Frame | None:
    # A hidden cursor only marks the end of the output.
    if rule.prompt is None or (cursor_row is not None and grid.cursor_visible is False):
        return None
    last = max(grid.last_row(), min(cursor_row or 0, len(grid.rows) - 1))
    for top in range(last, -1, -1):
        found = rule.prompt.match(grid.rows[top])
        if found and _follows_its_header(grid, rule, top):
            break
    else:
        return None
    start = found.end()
    indent = rule.columns[0]
    if indent:
        start = indent
    elif grid.cursor and grid.cursor[1] == top and grid.cursor[0] > start == len(grid.rows[top]):
        start += 2  # Spaces are typed after the prompt's own two. A shell's prompt has one.
    # A row that is not indented is a popup's, or a later program's.
    last = next((y - 1 for y in range(top + 1, last + 1) if grid.rows[y][:indent].strip()), last)
    lines = [Line(y, indent, grid.rows[y][indent:]) for y in range(top + 1, last + 1)]
    first = Line(top, start, grid.rows[top][start:])
    return Frame(rule=rule, top=top, bottom=last, lines=(first, *lines), glyph=found[0].strip())


def _follows_its_header(grid: Grid, rule: FrameRule, top: int) -> bool:
    above = "\n".join(filter(None, grid.rows[max(top - _ROWS_ABOVE, 0) : top]))
    return rule.header is None or rule.header.search(above) is not None
