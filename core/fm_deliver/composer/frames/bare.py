"""A composer with no edges: a glyph, then indented rows, perhaps on a background of their own."""

from fm_deliver.composer.frames.frame import Frame, Line, glyph_column
from fm_deliver.model.screen_rules import ComposerRules, FrameRule
from fm_deliver.screen.graphemes import is_narrow, width
from fm_deliver.screen.grid import Grid


def find_bare(
    grid: Grid, rule: FrameRule, rules: ComposerRules, cursor_row: int | None
) -> Frame | None:
    lowest = len(grid.rows) - 1 if cursor_row is None else min(cursor_row, len(grid.rows) - 1)
    for top in range(lowest, -1, -1):
        if (column := glyph_column(grid.rows[top], rule)) is not None:
            break
    else:
        return None
    rows = [_undecorated(grid, y, rules) for y in range(top, len(grid.rows))]
    if rows[0][column + 1 : column + 2].strip():
        return None
    start = column + 2
    footer = _footer_offset(rows, rule)
    if rule.needs_footer and footer is None:
        return None
    indented = next((n for n, row in enumerate(rows) if n and row[:start].strip()), len(rows))
    if footer is not None and (rule.needs_footer or grid.blank_rows_dropped):
        height = footer
    elif not (height := _band_height(grid, top, column)):
        height = _height_by_gap(rows, indented, column)
        if cursor_row is not None:
            height = _reach(rows, height, cursor_row - top)
    lines = tuple(
        Line(y, start, row[start:], _gutter(row, grid.cols))
        for y, row in enumerate(rows[: min(height, indented)], top)
    )
    return Frame(rule=rule, top=top, bottom=lines[-1].y, lines=lines, glyph=rows[0][column])


def _undecorated(grid: Grid, y: int, rules: ComposerRules) -> str:
    if rules.decoration is None:
        return grid.rows[y]
    return rules.decoration.compiled.sub(
        lambda found: " " * len(found[0]) if grid.style(y, found.start()).fg else found[0],
        grid.rows[y],
    ).rstrip(" ")


def _footer_offset(rows: list[str], rule: FrameRule) -> int | None:
    if rule.footer is None:
        return None
    return next((n for n in range(len(rows) - 1, 0, -1) if rule.footer.match(rows[n])), None)


def _band_height(grid: Grid, top: int, column: int) -> int:
    """The rows on the glyph's background, less the padding under them. 0 with no such band."""
    paper = grid.style(top, column).bg
    if paper is None or grid.style(top - 1, column).bg != paper:
        return 0
    end = top + 1
    while end < len(grid.rows) and grid.style(end, column).bg == paper:
        end += 1
    return end - top - 1


def _height_by_gap(rows: list[str], indented: int, column: int) -> int:
    """The footer is the last block of text, and one blank row parts it from the composer."""
    if indented < len(rows) and column:
        # The footer starts left of the text, so it is the first row that is not indented.
        return indented if rows[indented - 1] else indented - 1
    end = indented
    while not rows[end - 1]:
        end -= 1
    return next((n for n in range(end - 1, 0, -1) if not rows[n]), end)


def _reach(rows: list[str], height: int, cursor_offset: int) -> int:
    """A draft can push the footer off the screen, and then the last block is its own."""
    if cursor_offset < height:
        return height
    height = cursor_offset + 1
    while height < len(rows) and rows[height]:
        height += 1
    return height


def _gutter(row: str, cols: int | None) -> str:
    if cols and width(row) >= cols:
        return row[-1]
    unmeasurable = not cols or not is_narrow(row)
    return row[-1] if unmeasurable and row[-3:-1] == "  " else ""
