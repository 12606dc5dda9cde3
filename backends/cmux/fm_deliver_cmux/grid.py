"""cmux's render grid, turned back into rows with SGR sequences."""

import re
from typing import Literal

from msgspec import Struct

from fm_deliver.plugin import Capture

PASTES_OFF = "pastes off"

_BRACKETED_PASTE = 2004
_SWITCHES = {"bold": "1", "faint": "2", "italic": "3", "underline": "4", "inverse": "7"}
_COLOUR = re.compile(r"#[0-9A-Fa-f]{6}")


class _Style(Struct):
    id: int
    foreground: str | None = None
    background: str | None = None
    bold: bool = False
    faint: bool = False
    italic: bool = False
    underline: bool = False
    inverse: bool = False


class _Span(Struct):
    row: int
    column: int
    text: str
    style_id: int = 0
    cell_width: int | None = None


class _Cursor(Struct):
    row: int
    column: int
    visible: bool = True


class _Mode(Struct):
    code: int
    on: bool
    ansi: bool = False


class RenderGrid(Struct):
    format: Literal["cmux.render-grid.v1"]
    surface_id: str
    columns: int
    rows: int
    row_spans: list[_Span]
    styles: list[_Style]
    full: Literal[True] = True
    cursor: _Cursor | None = None
    modes: tuple[_Mode, ...] = ()

    def capture(self) -> Capture:
        pastes = [m.on for m in self.modes if m.code == _BRACKETED_PASTE and not m.ansi]
        return Capture(
            screen=self._screen(),
            styled=True,
            cols=self.columns,
            rows=self.rows,
            cursor=(self.cursor.column, self.cursor.row) if self.cursor else None,
            cursor_visible=self.cursor.visible if self.cursor else None,
            token=PASTES_OFF if pastes == [False] else "",
        )

    def _screen(self) -> str:
        default = next((style for style in self.styles if style.id == 0), _Style(0))
        sequences = {style.id: _sequence(style, default) for style in self.styles}
        rows: dict[int, str] = {}
        ends: dict[int, int] = {}
        for span in sorted(self.row_spans, key=lambda span: span.column):
            gap = " " * (span.column - ends.get(span.row, 0))
            sequence = sequences.get(span.style_id)
            drawn = f"{sequence}{span.text}\x1b[0m" if sequence else span.text
            rows[span.row] = rows.get(span.row, "") + gap + drawn
            ends[span.row] = span.column + (span.cell_width or _width(span.text))
        return "".join(rows.get(row, "") + "\n" for row in range(self.rows))


def _sequence(style: _Style, default: _Style) -> str:
    """cmux resolves every colour. The theme's own two are no colour that the program chose."""
    codes = [code for name, code in _SWITCHES.items() if getattr(style, name)]
    for layer, colour, usual in (
        (38, style.foreground, default.foreground),
        (48, style.background, default.background),
    ):
        if colour and colour != usual and _COLOUR.fullmatch(colour):
            codes.append(";".join(map(str, (layer, 2, *bytes.fromhex(colour[1:])))))
    return f"\x1b[{';'.join(codes)}m" if codes else ""


def _width(text: str) -> int:
    from wcwidth import wcswidth

    return int(wcswidth(text))
