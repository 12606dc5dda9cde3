"""What a composer holds: typed text, told apart from everything else that is drawn in it."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from fm_deliver.composer.frames.frame import Frame, Line
from fm_deliver.composer.marks import WIDEST_ROW, Surroundings
from fm_deliver.model.reasons import Reason
from fm_deliver.model.screen_rules import ComposerRules
from fm_deliver.screen.debris import count_cell_sharers, is_scrap, may_be_debris
from fm_deliver.screen.graphemes import count_disputed, index_at, is_narrow
from fm_deliver.screen.grid import Grid
from fm_deliver.screen.style import PLAIN, Style

Point = tuple[int, int]
"""A line of the composer, and an index in its text."""

_ORIGIN = (0, 0)
_MOST_SKIPPED = 6


class Content(Struct, frozen=True, kw_only=True):
    reason: Reason
    why: str
    text: str | None = None
    """None when nothing is typed."""
    cursor_at_end: bool | None = None
    clipped: bool = False
    debris: str = ""


class Interior:
    """The inside of a frame, without its scrollbar and its aside."""

    def __init__(self, grid: Grid, frame: Frame, rules: ComposerRules) -> None:
        self._grid, self._frame, self._rules = grid, frame, rules
        self._gutters = [_scroll_mark(line, rules) for line in frame.lines]
        self._lines = [
            replace(line, text=line.text[:-1].rstrip(" ")) if mark else line
            for line, mark in zip(frame.lines, self._gutters, strict=True)
        ]
        if frame.rule.shape == "bar":
            self._lines = [_past_the_margin(line, grid) for line in self._lines]
        self.aside = self._cut_aside()
        self._caret = self._cut_end_caret() or self._drawn_caret()
        self._point = self._caret or self._cursor()
        self._cut_padding()
        self._lines = [
            self._without_far_debris(number, self._without_stale_ghost(line))
            for number, line in enumerate(self._lines)
        ]
        if rules.stale_cells:
            self._lines = [self._without_stale_cells(*each) for each in enumerate(self._lines)]

    def _without_stale_cells(self, number: int, line: Line) -> Line:
        """Short words beyond the cursor, each after a blank that was never written."""
        point, text = self._point, line.text
        if not point or point == _ORIGIN or number < point[0]:
            return line
        while text:
            at = text.rfind(" ") + 1
            if at < 2 or (number, at) <= point or len(text) - at > _MOST_SKIPPED:
                break
            blank, word = (self._grid.style(line.y, line.start + i) for i in (at - 1, at))
            if blank.fg or not word.fg or text[at - 2] != " ":
                break
            text = text[:at].rstrip(" ")
        return replace(line, text=text)

    def is_coloured(self) -> bool:
        return any(style.fg for _, style in self._ink())

    def content(self, around: Surroundings) -> Content:
        content, mark = self._written(around), self._rules.attachments
        attached = next(around.matches(mark), None) if mark else None
        if attached is None:
            return content
        text = "\n".join(filter(None, (attached[0].strip(), content.text)))
        return replace(content, reason=Reason.DRAFT, why="a file is attached to it", text=text)

    def _written(self, around: Surroundings) -> Content:
        glyph = self._frame.glyph
        if (glyph and glyph in self._frame.rule.shell_glyphs) or around.show(
            self._rules.shell_mode
        ):
            typed = "" if self._ghost_proof(around) else self._typed()
            return self._pending(Reason.SHELL_MODE, "it is in shell mode", "!" + typed)
        if glyph and glyph in self._frame.rule.typed_glyphs:
            return self._pending(Reason.DRAFT, "it holds typed text", glyph + self._typed())
        if not self._marked_scrolled():
            if self._is_blank():
                why, debris = "it is blank", self._left_out_by_the_frame()
                return Content(reason=Reason.EMPTY, why=why, cursor_at_end=True, debris=debris)
            if proof := self._ghost_proof(around):
                return Content(reason=Reason.PLACEHOLDER, why=proof, cursor_at_end=True)
            if debris := self._debris(around) or self._beside_placeholder():
                why = "it shows only leftovers of erased text"
                return Content(reason=Reason.EMPTY, why=why, cursor_at_end=True, debris=debris)
        if not self._grid.styled and self._point in (None, _ORIGIN):
            why = "nothing shows whether its text was typed or suggested"
            return self._pending(Reason.UNPROVEN_DRAFT, why, self._typed())
        return self._pending(Reason.DRAFT, "it holds typed text", self._typed())

    def _pending(self, reason: Reason, why: str, text: str) -> Content:
        return Content(
            reason=reason,
            why=why,
            text=text,
            cursor_at_end=self._cursor_at_end(),
            clipped=self._is_full() or self._marked_scrolled(),
        )

    def _cut_aside(self) -> str:
        if not (self._rules.aside and self._lines):
            return ""
        first = self._lines[0]
        found = self._rules.aside.search(first.text[:WIDEST_ROW])
        if found is None:
            return ""
        self._lines[0] = replace(first, text=first.text[: found.start()].rstrip(" "))
        return found[0]

    def _cut_padding(self) -> None:
        lines, kept = self._lines, (self._point or _ORIGIN)[0] + 1
        while kept < len(lines) <= self._frame.rule.least_rows and not lines[-1].text:
            lines.pop()

    def _cut_end_caret(self) -> Point | None:
        caret = self._rules.end_caret
        ending = [at for at, line in enumerate(self._lines) if caret and line.text.endswith(caret)]
        if len(ending) != 1:
            return None
        number = ending[0]
        text = self._lines[number].text.removesuffix(caret)
        self._lines[number] = replace(self._lines[number], text=text.rstrip(" "))
        return number, len(text)

    def _without_stale_ghost(self, line: Line) -> Line:
        """Cells that the agent skipped, among disputed text, still show its placeholder."""
        if is_narrow(line.text) or not count_disputed(line.text) or self._point in (None, _ORIGIN):
            return line
        cells = [(c, self._grid.style(line.y, at)) for at, c in enumerate(line.text, line.start)]
        runs = [
            (ghostly, "".join(character for character, _ in run))
            for ghostly, run in groupby(cells, lambda cell: self._is_like_placeholder(cell[1]))
        ]
        if all(ghostly or run.isspace() for ghostly, run in runs):
            return line
        text = "".join(
            " " * len(run) if ghostly and len(run) <= _MOST_SKIPPED and is_narrow(run) else run
            for ghostly, run in runs
        )
        return replace(line, text=text.rstrip(" "))

    def _is_like_placeholder(self, style: Style) -> bool:
        if self._rules.ghost_styles:
            return self._is_ghost(style)
        return bool(self._rules.placeholders) and style.faded

    def _without_far_debris(self, number: int, line: Line) -> Line:
        """Scraps that lie well beyond the end of the text."""
        point = self._point
        if line.text.isascii() or not point or point == _ORIGIN or point[0] != number:
            return line
        typed, rest = line.text[: point[1]], line.text[point[1] :]
        far = rest.startswith("  ") and all(map(is_scrap, rest.split()))
        return replace(line, text=typed.rstrip(" ")) if far else line

    def _drawn_caret(self) -> Point | None:
        """A lone reverse-video character. It needs no widths, so it beats the real cursor."""
        grid = self._grid
        if not grid.styled or self._rules.cursor == "visible":
            return None
        cursor = None if self._rules.cursor == "parked" else grid.cursor
        reversed_cells = [
            (number, index - line.start)
            for number, line in enumerate(self._lines)
            if cursor is None or cursor[1] == line.y
            for index in grid.reversed_cells(line.y, line.start)
        ]
        return reversed_cells[0] if len(reversed_cells) == 1 else None

    def _cursor(self) -> Point | None:
        if self._grid.cursor is None or self._rules.cursor == "parked":
            return None
        x, y = self._grid.cursor
        number = y - self._lines[0].y
        return number, index_at(self._grid.row(y), x) - self._lines[number].start

    def _ink(self, start: Point = _ORIGIN) -> Iterator[tuple[Point, Style]]:
        """Every character from `start` on, other than spaces."""
        for number, line in enumerate(self._lines[start[0] :], start[0]):
            first = start[1] if number == start[0] else 0
            for index, character in enumerate(line.text[first:], first):
                if character != " ":
                    yield (number, index), self._grid.style(line.y, line.start + index)

    def _is_blank(self) -> bool:
        if self._rules.always_placeholder or len(self._lines) > 1:
            return False
        return self._point in (None, _ORIGIN) and not any(line.text for line in self._lines)

    def _is_ghost(self, style: Style) -> bool:
        if self._rules.grey_ghosts and style.grey and style.faded:
            return True
        return any(getattr(style, name) for name in self._rules.ghost_styles)

    def _ghost_proof(self, around: Surroundings) -> str:
        """Why the text is not typed; blank if it may be."""
        if self._point not in (None, _ORIGIN) or not (self._lines and self._lines[0].text):
            return ""
        words = " ".join(line.text for line in self._lines if line.text)
        known = len(words) <= WIDEST_ROW and any(
            placeholder.fullmatch(words) for placeholder in self._rules.placeholders
        )
        caret = self._point if self._rules.end_caret else self._caret
        styles = {style for point, style in self._ink() if point != caret}
        if styles <= {PLAIN} and around.show(self._rules.suggestion):
            return "the agent marks its text as a suggestion"
        if not self._grid.styled:
            return "its text is wholly a known placeholder" if known else ""
        if styles and all(map(self._is_ghost, styles)):
            return "its text is in a style that typing never has"
        if known and all(style.faded for style in styles):
            return "its text is a known placeholder, in a faded colour"
        set_apart = known and (caret or self._rules.parks_unfocused) and words[0] == " "
        if set_apart and (self._is_colourless() or all(style.dull_white for style in styles)):
            return "its text is a known placeholder, set apart from the cursor"
        return ""

    def _left_out_by_the_frame(self) -> str:
        rows = "".join(self._grid.row(line.y)[line.start :] for line in self._lines)
        return "" if rows.isascii() else "".join(filter(may_be_debris, rows))

    def _debris(self, around: Surroundings) -> str:
        """All the ink but a ghost's, if the agent also shows that nothing is typed."""
        if self._point != _ORIGIN or len(self._lines) > 1 or not self._grid.styled:
            return ""
        text = self._lines[0].text
        solid = {index for (_, index), style in self._ink() if not self._is_ghost(style)}
        debris = "".join(text[index] for index in sorted(solid))
        if 0 in solid or not may_be_debris(debris):
            return ""
        if text[0] != " ":
            return debris  # A ghost starts at the cursor, where a draft would.
        offers_to_send = self._rules.full_row_focus
        unoffered = offers_to_send and not around.show(offers_to_send)
        return debris if unoffered and around.show(self._rules.signature) else ""

    def _beside_placeholder(self) -> str:
        """All other ink, if the cursor is on a placeholder, which only an empty composer shows."""
        if not self._rules.stale_cells or self._point != _ORIGIN:
            return ""
        solid = [point for point, style in self._ink() if not style.faded]
        end = solid[0][1] if solid and solid[0][0] == 0 else None
        words = self._lines[0].text[:end].rstrip(" ")[:WIDEST_ROW]
        if not any(each.fullmatch(words) for each in self._rules.placeholders):
            return ""
        return "".join(self._lines[number].text[index] for number, index in solid)

    def _is_colourless(self) -> bool:
        first = self._lines[0]
        return not any(self._grid.style(first.y, index).fg for index in range(first.start))

    def _hint_follows(self) -> bool:
        """All that follows the insertion point is a completion, or a command's argument hint."""
        if self._point is None or self._point <= _ORIGIN:
            return False
        styles = {style for _, style in self._ink(self._point)}
        typed = {style.fg for point, style in self._ink() if point < self._point}
        command = self._lines[0].text.startswith("/")
        hint, rest = self._rules.argument_hint, self._lines[0].text[self._point[1] : WIDEST_ROW]
        if command and hint and len(self._lines) == 1 and hint.fullmatch(rest):
            return True
        return all(
            self._is_ghost(style)
            or (command and style.faded and style.grey and style.fg not in typed)
            for style in styles
        )

    def _typed(self) -> str:
        texts = [line.text for line in self._lines]
        if self._point is None:
            return "\n".join(texts)
        number, index = self._point
        if self._hint_follows():
            later = ["" for text in texts[number + 1 :] if not text]
            texts = [*texts[:number], texts[number][:index], *later]
        if self._caret or is_narrow(texts[number]):
            texts[number] = texts[number].ljust(index)  # typed spaces show only by the cursor
        return "\n".join(texts)

    def _cursor_at_end(self) -> bool | None:
        if self._point is None:
            return None
        if self._hidden_below():
            return False
        if next(self._ink(self._point), None) is None or self._hint_follows():
            return True
        return None if self._cursor_may_have_drifted(self._point) else False

    def _cursor_may_have_drifted(self, point: Point) -> bool:
        """The agent puts the cursor where it thinks that the text ends, and sees no debris."""
        number, index = point
        if self._caret or any(line.text for line in self._lines[number + 1 :]):
            return False
        text = self._lines[number].text
        if drift := count_disputed(text[:index]):
            return len(text) - index <= drift
        return point != _ORIGIN and may_be_debris(text[index:])

    def _is_full(self) -> bool:
        scroll, rows = self._rules.scroll, len(self._lines)
        if scroll.half_pane_less is None:
            return scroll.full_rows is not None and rows >= scroll.full_rows
        return rows == max(self._grid.height // 2 - scroll.half_pane_less, scroll.full_rows or 1)

    def _marked_scrolled(self) -> bool:
        above = self._rules.scroll.above
        in_edge = bool(above and above.search(self._frame.top_edge[:WIDEST_ROW]))
        return in_edge or self._frame.cut_off or any(self._gutters) or self._hidden_below()

    def _hidden_below(self) -> bool:
        if below := self._rules.scroll.below:
            marks = self._frame.bottom_edge[:WIDEST_ROW] + "".join(self._gutters[-1:])
            return below.search(marks) is not None
        return any(self._gutters) and not self._gutters[-1]  # a scrollbar short of its end


def _past_the_margin(line: Line, grid: Grid) -> Line:
    """A direction mark that once began the row stays in the margin's last cell."""
    count = count_cell_sharers(grid.row(line.y)[line.start :])
    return replace(line, start=line.start + count, text=line.text[count:])


def _scroll_mark(line: Line, rules: ComposerRules) -> str:
    return line.gutter if line.gutter in rules.scroll.gutter else ""
