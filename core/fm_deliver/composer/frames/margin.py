"""A composer of a fixed height with no edges: a prompt on its first row, a margin on the others."""

from fm_deliver.composer.frames.frame import Frame, Line
from fm_deliver.model.screen_rules import ComposerRules, FrameRule
from fm_deliver.screen.grid import Grid


def find_margin(
    grid: Grid, rule: FrameRule, rules: ComposerRules, cursor_row: int | None
) -> Frame | None:
    if rule.margin is None or rule.prompt is None:
        return None
    start = rule.columns[0]
    ruled = [y for y, row in enumerate(grid.rows) if rule.margin.match(row[:start])]
    if not ruled:
        return None
    top = bottom = ruled[-1]
    while top - 1 in ruled:
        top -= 1
    whole = top > 0 and rule.prompt.match(grid.rows[top - 1][:start]) is not None
    top -= whole
    if top == bottom:
        return None
    lines = [Line(y, start, grid.rows[y][start:]) for y in range(top, bottom + 1)]
    while len(lines) > 1 and not lines[-1].text and lines[-1].y != cursor_row:
        lines.pop()
    return Frame(
        rule=rule,
        top=top,
        bottom=bottom,
        lines=tuple(lines),
        top_edge=grid.rows[top - 1] if top else "",
        status=lines[0].text,
        cut_off=not whole,
    )
