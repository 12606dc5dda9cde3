"""The style of a cell, and how SGR sequences change it."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

Colour = tuple[int, int, int]

_SWITCHES: dict[int, dict[str, Any]] = {
    2: {"dim": True},
    3: {"italic": True},
    7: {"reverse": True},
    22: {"dim": False},
    23: {"italic": False},
    27: {"reverse": False},
    39: {"fg": None},
    49: {"bg": None},
}
_FIRST_OF_EIGHT = {30: ("fg", 0), 40: ("bg", 0), 90: ("fg", 8), 100: ("bg", 8)}
_EXTENDED = {38: "fg", 48: "bg", 58: None}
_FADED_BELOW = 0.66
_GREY_SPREAD = 40
_BRIGHTEST_SHADED = 110


class Style(NamedTuple):
    fg: Colour | None = None
    bg: Colour | None = None
    dim: bool = False
    italic: bool = False
    reverse: bool = False

    @property
    def faded(self) -> bool:
        """The text has well under the contrast that its background allows, light or dark."""
        if self.fg is None:
            return False
        ink = _lightness(self.fg)
        if self.bg is None:
            return 70 < ink < 190
        paper = _lightness(self.bg)
        return abs(ink - paper) < _FADED_BELOW * max(paper, 255 - paper)

    @property
    def dull_white(self) -> bool:
        """What a faded colour becomes on a terminal with 16 colours."""
        return self.fg == _indexed(7)

    @property
    def grey(self) -> bool:
        return self.fg is not None and max(self.fg) - min(self.fg) < _GREY_SPREAD

    @property
    def shaded(self) -> bool:
        """Both colours are as dark as any is under the backdrop of an overlay."""
        return self.fg is not None and max(*self.fg, *(self.bg or ())) <= _BRIGHTEST_SHADED


PLAIN = Style()


@lru_cache(maxsize=4096)
def restyle(style: Style, parameters: str) -> Style:
    """Apply the parameters of one SGR sequence, in semicolon or colon form."""
    fields = iter(parameters.split(";"))
    for field in fields:
        head, *parts = field.split(":")
        code = _number(head)
        if code == 0:
            style = PLAIN
        elif code in _SWITCHES:
            style = style._replace(**_SWITCHES[code])
        elif code in _EXTENDED:
            if parts[:1] == ["2"] and len(parts) > 4:
                del parts[1]  # the colour space
            style = _paint(style, _EXTENDED[code], _extended(iter(parts) if parts else fields))
        elif code % 10 < 8 and code - code % 10 in _FIRST_OF_EIGHT:
            layer, first = _FIRST_OF_EIGHT[code - code % 10]
            style = _paint(style, layer, _indexed(first + code % 10))
    return style


def _paint(style: Style, layer: str | None, colour: Colour | None) -> Style:
    if layer == "fg":
        return style._replace(fg=colour)
    return style._replace(bg=colour) if layer == "bg" else style


def _number(field: str) -> int:
    return int(field[-6:] or 0)


def _extended(fields: Iterator[str]) -> Colour | None:
    count = {"2": 3, "5": 1}.get(next(fields, ""), 0)
    values = [min(_number(field.partition(":")[0]), 255) for field in islice(fields, count)]
    if len(values) == 3:
        return values[0], values[1], values[2]
    return _indexed(values[0]) if len(values) == count == 1 else None


def _indexed(index: int) -> Colour:
    """The usual 256-colour palette. A theme may change the first 16."""
    if index >= 232:
        grey = 8 + 10 * (index - 232)
        return grey, grey, grey
    if index >= 16:
        cube = index - 16
        levels = (0, 95, 135, 175, 215, 255)
        return levels[cube // 36], levels[cube // 6 % 6], levels[cube % 6]
    if index == 8:
        return 127, 127, 127
    level = 255 if index > 8 else 205
    return level * (index & 1), level * (index >> 1 & 1), level * (index >> 2 & 1)


def _lightness(colour: Colour) -> float:
    return 0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2]
