"""An input box like a shell's: under a rule or a blank row, with one prompt on every row."""

from fm_deliver.composer.frames.frame import Frame, Line
from fm_deliver.model.screen_rules import ComposerRules, FrameRule
from fm_deliver.screen.grid import Grid

_SHORTEST_RULE = 8


def find_repeated(
    grid: Grid, rule: FrameRule, rules: ComposerRules, cursor_row: int | None
) -> Frame | None:
    top = bottom = grid.last_row() if cursor_row is None else cursor_row
    found = rule.prompt.match(f"{grid.row(top)} ") if rule.prompt else None
    if found is None:
        return None

    def has_prompt(y: int) -> bool:
        return f"{grid.row(y)} ".startswith(found[0])

    while has_prompt(top - 1):
        top -= 1
    while has_prompt(bottom + 1):
        bottom += 1
    # A heading may stand under the edge. Another prompt is from an earlier turn.
    edge = top - 1
    while edge >= 0 and grid.rows[edge] and not _is_rule(grid.rows[edge]):
        if rule.prompt and rule.prompt.match(f"{grid.rows[edge]} "):
            return None
        edge -= 1
    if edge < 0 and top == bottom:
        return None
    start = found.end()
    return Frame(
        rule=rule,
        top=top,
        bottom=bottom,
        lines=tuple(Line(y, start, grid.rows[y][start:]) for y in range(top, bottom + 1)),
        top_edge=grid.row(edge),
        cut_off=edge < 0,
    )


def _is_rule(row: str) -> bool:
    return len(row) >= _SHORTEST_RULE and not row.strip("─")
