"""Composers with an edge above and below: two rules, a band of half blocks, or a box."""

from fm_deliver.composer.frames.frame import Frame, Line, glyph_column
from fm_deliver.model.rules import Pattern
from fm_deliver.model.screen_rules import ComposerRules, FrameRule
from fm_deliver.screen.graphemes import width
from fm_deliver.screen.grid import Grid

_EDGES = {"rules": ("─", "─"), "band": ("▄", "▀")}
_BOX_TOP = Pattern(r" *[╭┌].*[╮┐]")
_BOX_BOTTOM = Pattern(r" *[╰└].*[╯┘]")
_BARRED_TOP = Pattern(r"╻▄+")
_BARRED_BOTTOM = Pattern(r"╹▀+")
_BAR = "┃"
_SIDE = "│"
_SHORTEST_EDGE = 8


def find_between_edges(
    grid: Grid, rule: FrameRule, rules: ComposerRules, cursor_row: int | None
) -> Frame | None:
    tops, bottoms = _edges(grid, rule)
    if cursor_row is not None:
        bottoms = [y for y in bottoms if y > cursor_row][:1]
    if not bottoms:
        return None
    bottom = bottoms[-1]
    tops = [y for y in tops if y < bottom]
    if not rule.glyphs:
        # A typed rule of the full width differs from an edge only in colour.
        ink = grid.style(bottom, 0).fg
        tops = [y for y in tops if grid.style(y, 0).fg == ink] or tops
    if not tops and not (rule.glyphs and _is_typed_in(grid, rules, bottom, cursor_row)):
        return None
    top = tops[-1] if tops else -1
    if rule.prompt:
        return _prompted(grid, rule, rules, top, bottom, cursor_row)
    return _framed(grid, rule, rules, top, bottom, grid.rows[top + 1 : bottom], margin=0)


def find_box(
    grid: Grid, rule: FrameRule, rules: ComposerRules, cursor_row: int | None
) -> Frame | None:
    last = len(grid.rows) - 1
    search = range(last, -1, -1) if cursor_row is None else range(cursor_row + 1, last + 1)
    bottom = next((y for y in search if _BOX_BOTTOM.match(grid.row(y))), None)
    if bottom is None or not _BOX_BOTTOM.fullmatch(grid.rows[bottom]):
        return None
    left = len(grid.rows[bottom]) - len(grid.rows[bottom].lstrip(" "))
    side = " " * left + _SIDE
    top = bottom - 1
    while grid.row(top).startswith(side) and grid.row(top).endswith(_SIDE):
        top -= 1
    cut_off = top < 0 and _is_typed_in(grid, rules, bottom, cursor_row)
    if not (cut_off or _BOX_TOP.fullmatch(grid.row(top))):
        return None
    inner = [row[:-1] for row in grid.rows[top + 1 : bottom]]
    return _framed(grid, rule, rules, top, bottom, inner, margin=left + 1)


def find_barred_band(
    grid: Grid, rule: FrameRule, rules: ComposerRules, cursor_row: int | None
) -> Frame | None:
    last = len(grid.rows) - 1
    search = range(last, -1, -1) if cursor_row is None else range(cursor_row + 1, last + 1)
    bottom = next((y for y in search if _BARRED_BOTTOM.fullmatch(grid.row(y))), None)
    if bottom is None:
        return None
    top = bottom - 1
    while grid.row(top).startswith(_BAR):
        top -= 1
    if not _BARRED_TOP.fullmatch(grid.row(top)):
        return None
    return _framed(grid, rule, rules, top, bottom, grid.rows[top + 1 : bottom], margin=1)


def _is_typed_in(grid: Grid, rules: ComposerRules, bottom: int, cursor_row: int | None) -> bool:
    """With the top edge off the screen, only a cursor or a drawn caret tells draft from history."""
    if cursor_row is not None:
        return True
    carets = [index for y in range(bottom) for index in grid.reversed_cells(y, 0)]
    return rules.cursor != "visible" and len(carets) == 1


def _edges(grid: Grid, rule: FrameRule) -> tuple[list[int], list[int]]:
    """The rows that could be a top edge, and a bottom one. Edges may carry a label."""
    upper, lower = _EDGES[rule.shape]
    rows = [row.lstrip(" ") for row in grid.rows] if rule.shape == "band" else grid.rows
    edges = [
        y
        for y, row in enumerate(rows)
        if row.startswith((upper, lower)) and row[-1] == row[0] and len(row) >= _SHORTEST_EDGE
    ]
    if not rule.glyphs:
        # Text starts in the edges' column, so a shorter rule is somebody's text.
        full = max((width(grid.rows[y]) for y in edges), default=0)
        edges = [y for y in edges if width(grid.rows[y]) == full]
    return (
        [y for y in edges if rows[y][0] == upper],
        [y for y in edges if rows[y][0] == lower],
    )


def _prompted(
    grid: Grid, rule: FrameRule, rules: ComposerRules, top: int, bottom: int, cursor_row: int | None
) -> Frame | None:
    """A prompt and unindented rows. In a full composer the prompt scrolls away with its row."""
    lines = [Line(y, 0, grid.rows[y]) for y in range(top + 1, bottom)]
    found = rule.prompt.match(f"{lines[0].text} ") if rule.prompt and lines else None
    if found:
        lines[0] = Line(top + 1, found.end(), lines[0].text[found.end() :])
    elif cursor_row is None or len(lines) != rules.scroll.full_rows:
        return None
    prompt = found[0].strip() if found else ""
    return Frame(
        rule=rule,
        top=top,
        bottom=bottom,
        lines=tuple(lines),
        glyph=prompt,
        status=prompt,
        top_edge=grid.row(top),
        bottom_edge=grid.row(bottom),
    )


def _framed(
    grid: Grid,
    rule: FrameRule,
    rules: ComposerRules,
    top: int,
    bottom: int,
    inner: list[str],
    margin: int,
) -> Frame | None:
    """Check that the rows between two edges are laid out as the rule says."""
    if not inner and grid.blank_rows_dropped and not rule.glyphs:
        return Frame(rule=rule, top=top, bottom=bottom, lines=(), top_edge=grid.row(top))
    if not inner:
        return None
    column = glyph_column(inner[0], rule, margin)
    scrolled = top < 0 or bool(rules.scroll.above and rules.scroll.above.search(grid.row(top)))
    if column is None and rule.glyphs and not scrolled:
        return None
    start = (rule.columns[0] if column is None else column) + (2 if rule.glyphs else 0)
    margins = [row[margin:start] for row in inner]
    if column is not None:
        margins[0] = inner[0][column + 1 : start]
    if "".join(margins).strip():
        return None
    return Frame(
        rule=rule,
        top=top,
        bottom=bottom,
        lines=tuple(
            Line(y, start, row[start:].rstrip(" "), row[-2:-1] if margin else "")
            for y, row in enumerate(inner, top + 1)
        ),
        glyph="" if column is None else inner[0][column],
        top_edge=grid.row(top),
        bottom_edge=grid.row(bottom),
        cut_off=top < 0,
    )
