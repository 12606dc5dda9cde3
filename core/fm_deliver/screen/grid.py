"""A captured screen as rows of plain text, with styles worked out only for the rows asked for."""

import re

from fm_deliver.model.capture import Capture
from fm_deliver.screen.graphemes import index_at, width
from fm_deliver.screen.style import PLAIN, Style, restyle

_SGR = re.compile(r"\x1b\[([0-9;:]*)m")
_OTHER_ESCAPE = re.compile(
    r"\x1b(?!\[[0-9;:]*m)"
    r"(?:\[[0-?]*[ -/]*[@-~]?|[\]P_^X][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1a\x1c-\x1f\x7f-\x9f]")
_RESET = "\x1b[0m"
_TAB_STOP = 8
_FARTHEST = 100_000


class Grid:
    def __init__(self, capture: Capture) -> None:
        screen = _OTHER_ESCAPE.sub("", capture.screen.removeprefix("\ufeff"))
        screen = _CONTROL.sub("", screen).removesuffix("\n")
        self._source = screen.split("\n")
        if "\t" in screen:
            self._source = [_expand_tabs(row) for row in self._source]
        if capture.rows_joined and capture.cols and capture.cols > 1:
            self._source = [part for row in self._source for part in _wrap(row, capture.cols)]
        plain = _SGR.sub("", "\n".join(self._source)).replace("\xa0", " ")
        self.rows = [row.rstrip(" ") for row in plain.split("\n")]
        """Without styles or trailing spaces. A no-break space is a space."""
        self.cols = capture.cols
        self.height = capture.rows or len(self.rows)
        self.styled = capture.styled
        self.blank_rows_dropped = capture.blank_rows_dropped
        self.cursor = None if capture.blank_rows_dropped else _bounded(capture.cursor)
        """Column and row, when they can be trusted to point into `rows`."""
        self.cursor_visible = capture.cursor_visible
        self._styles: dict[int, list[Style]] = {}

    def copy(self) -> "Grid":
        twin = object.__new__(Grid)
        vars(twin).update(vars(self))
        return twin

    def without_cursor(self) -> "Grid":
        blind = self.copy()
        blind.cursor = blind.cursor_visible = None
        return blind

    def row(self, y: int) -> str:
        """A row off the screen is blank."""
        return self.rows[y] if 0 <= y < len(self.rows) else ""

    def last_row(self) -> int:
        """The last that is not blank."""
        return next((y for y in range(len(self.rows) - 1, 0, -1) if self.rows[y]), 0)

    def has_no_break_space(self, y: int, index: int) -> bool:
        return _SGR.sub("", self._source[y]).startswith("\xa0", index)

    def style(self, y: int, index: int) -> Style:
        """The style of a character. Past the row's end, the style that was left open there."""
        if not (self.styled and 0 <= y < len(self.rows)):
            return PLAIN
        styles = self._styles.get(y) or self._style_row(y)
        return styles[min(index, len(styles) - 1)]

    def reversed_cells(self, y: int, start: int) -> list[int]:
        """The indexes in reverse video from `start` on, trailing spaces included."""
        if not (self.styled and 0 <= y < len(self.rows)):
            return []
        styles = self._styles.get(y) or self._style_row(y)
        return [index for index, style in enumerate(styles[start:-1], start) if style.reverse]

    def _style_row(self, y: int) -> list[Style]:
        style = self._style_before(y)
        styles: list[Style] = []
        for position, part in enumerate(_SGR.split(self._source[y])):
            if position % 2:
                style = restyle(style, part)
            else:
                styles += [style] * len(part)
        self._styles[y] = [*styles, style]
        return self._styles[y]

    def _style_before(self, y: int) -> Style:
        """Replay from the nearest row that is already styled or holds a reset."""
        first = y
        while first > 0 and first - 1 not in self._styles:
            first -= 1
            if _RESET in self._source[first]:
                break
        style = self._styles[first - 1][-1] if first - 1 in self._styles else PLAIN
        for parameters in _SGR.findall("".join(self._source[first:y])):
            style = restyle(style, parameters)
        return style


def _bounded(cursor: tuple[int, int] | None) -> tuple[int, int] | None:
    if cursor is None:
        return None
    x, y = (max(-1, min(value, _FARTHEST)) for value in cursor)
    return x, y


def _expand_tabs(row: str) -> str:
    pieces = []
    *stretches, last = row.split("\t")
    for stretch in stretches:
        pieces.append(stretch + " " * (_TAB_STOP - width(_SGR.sub("", stretch)) % _TAB_STOP))
    return "".join(pieces) + last


def _wrap(line: str, cols: int) -> list[str]:
    """Cut a line that the backend joined back into the rows that the terminal showed."""
    rows, room = [""], cols
    for position, part in enumerate(_SGR.split(line)):
        if position % 2:
            rows[-1] += f"\x1b[{part}m"
            continue
        start = 0
        while (cut := start + index_at(part[start : start + 8 * cols], room)) < len(part):
            rows[-1] += part[start:cut]
            rows.append("")
            start, room = cut, cols
        rows[-1] += part[start:]
        room = max(room - width(part[start:]), 0)
    return rows
