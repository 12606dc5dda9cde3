"""Finding the frame that has the keyboard: by its shape, the cursor and what lies below it."""

from msgspec import Struct
from msgspec.structs import replace

from fm_deliver.composer.content import Interior
from fm_deliver.composer.frames import FINDERS
from fm_deliver.composer.frames.frame import Frame
from fm_deliver.composer.marks import WIDEST_ROW, Surroundings
from fm_deliver.composer.prompts import is_shell_row, waiting_prompt
from fm_deliver.composer.views import main_column
from fm_deliver.model.harness import Harness
from fm_deliver.screen.grid import Grid


class Located(Struct, frozen=True):
    harness: Harness
    frame: Frame
    interior: Interior
    around: Surroundings
    grid: Grid
    """Of a divided screen, only the main conversation's side."""
    unfocused: bool = False
    """The keyboard is on the other side."""


def locate(grid: Grid, harness: Harness, title: str | None, evidence: list[str]) -> Located | None:
    main = main_column(grid, harness.composer.divider)
    if main is grid:
        return _locate(grid, harness, title, evidence)
    evidence.append(f"the screen is divided at column {main.cols}")
    if grid.cursor is None or grid.cursor_visible is False or grid.cursor[0] <= (main.cols or 0):
        return _locate(main, harness, title, evidence)
    located = _locate(main.without_cursor(), harness, title, evidence)
    return located and replace(located, unfocused=True)


def _locate(grid: Grid, harness: Harness, title: str | None, evidence: list[str]) -> Located | None:
    rules = harness.composer
    if grid.cursor_visible is False and (located := _with_a_full_row(grid, harness, title)):
        evidence.append(f"{harness.name}'s last row is full, which hides its cursor")
        return located
    cursor = None if rules.cursor == "parked" else grid.cursor
    for name, rule in rules.frames.items():
        frame = FINDERS[rule.shape](grid, rule, rules, cursor[1] if cursor else None)
        if frame is None:
            continue
        place = f"{harness.name} frame '{name}' at rows {max(frame.top, 0)}-{frame.bottom}"
        if doubt := _doubt(grid, frame, harness, cursor):
            evidence.append(f"{place}: {doubt}")
            continue
        interior = Interior(grid, frame, rules)
        if rules.uncoloured and interior.is_coloured():
            evidence.append(f"{place}: it holds coloured text, which typing never is")
            continue
        if rules.redrawn and rules.redrawn.fullmatch("\n".join(each.text for each in frame.lines)):
            evidence.append(f"{place}: another editor is drawn there")
            continue
        evidence.append(f"{place}: {'it holds the cursor' if cursor else 'nothing is below it'}")
        around = Surroundings(grid, frame, interior.aside, title)
        return Located(harness, frame, interior, around, grid)
    if _is_parked(grid, harness):
        evidence.append(f"{harness.name} hides its cursor there in a terminal without focus")
        return _locate(grid.without_cursor(), harness, title, evidence)
    return None


def _is_parked(grid: Grid, harness: Harness) -> bool:
    if not harness.composer.parks_unfocused or not grid.cursor or grid.cursor_visible is not False:
        return False
    (x, y), last = grid.cursor, grid.last_row()
    return y > last or (y == last and x >= len(grid.rows[last]))


def _with_a_full_row(grid: Grid, harness: Harness, title: str | None) -> Located | None:
    focus = harness.composer.full_row_focus
    located = _locate(grid.without_cursor(), harness, title, []) if focus else None
    if located is None or not located.around.show(focus):
        return None
    return located if any(line.gutter.strip() for line in located.frame.lines[-1:]) else None


def _doubt(grid: Grid, frame: Frame, harness: Harness, cursor: tuple[int, int] | None) -> str:
    """Why the frame may not have the keyboard; blank if it has."""
    if doubt := _visibility_doubt(grid, harness):
        return doubt
    if cursor is None:
        return (
            _later_output(grid, frame)
            or _focus_doubt(grid, frame, harness)
            or _dialog_doubt(grid, frame, harness)
        )
    if doubt := _cursor_doubt(grid, frame, cursor):
        return doubt
    # With its colours lost, a menu's search field looks like a cursor in the middle of a draft.
    could_be_menu = harness.composer.uncoloured and not grid.styled
    if could_be_menu and cursor[1] < frame.lines[-1].y:
        return _dialog_doubt(grid, frame, harness)
    return ""


def _visibility_doubt(grid: Grid, harness: Harness) -> str:
    if harness.composer.cursor == "visible" and grid.cursor_visible is False:
        return "the cursor is hidden"
    if harness.composer.cursor == "parked" and grid.cursor_visible:
        return "the cursor is showing"
    return ""


def _cursor_doubt(grid: Grid, frame: Frame, cursor: tuple[int, int]) -> str:
    x, y = cursor
    line = next((line for line in frame.lines if line.y == y), None)
    if line is None or x < line.start:
        return f"the cursor is outside it, at row {y}, column {x}"
    if grid.cols and x >= grid.cols and not line.text:
        return "the cursor is parked at the edge of the screen"
    return ""


def _later_output(grid: Grid, frame: Frame) -> str:
    for y in range(frame.bottom + 1, len(grid.rows)):
        if is_shell_row(grid.rows[y]) or frame.rule.stale.match(grid.rows[y][:WIDEST_ROW]):
            return f"row {y}, below it, is from a later program"
    footless = frame.rule.shape == "bare" and frame.top < frame.bottom == grid.last_row()
    if footless and waiting_prompt(grid.without_cursor()) is not None:
        return "a shell's prompt has been written over it"
    return ""


def _focus_doubt(grid: Grid, frame: Frame, harness: Harness) -> str:
    rules = harness.composer
    elsewhere = rules.focus_elsewhere
    if elsewhere and any(elsewhere.search(row[:WIDEST_ROW]) for row in grid.rows[: frame.top]):
        return "another part of the agent has the keyboard"
    if rules.shaded_by_dialogs:
        rows = ((y, grid.row(y)) for y in range(frame.top, frame.bottom + 1))
        ink = [grid.style(y, at) for y, row in rows for at, each in enumerate(row) if each != " "]
        if all(style.shaded for style in ink):
            return "it is darkened, as it is behind a dialog"
    return ""


def _dialog_doubt(grid: Grid, frame: Frame, harness: Harness) -> str:
    from fm_deliver.composer.dialogs import find_dialog

    seen = find_dialog(grid, harness)
    if seen is None:
        return ""
    # Only a frame with no sides, or no glyph, can be mistaken for a list of choices.
    list_like = frame.rule.shape in ("bare", "line") or (
        frame.rule.shape == "rules" and not frame.rule.glyphs
    )
    if seen.rule.overlay or seen.row > frame.bottom or (list_like and seen.row >= frame.top):
        return f"a dialog is open at row {seen.row}"
    return ""
