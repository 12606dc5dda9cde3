"""What one cell of an emulated terminal holds, and a row of them as styled text.

pyte's `Char` has no field for faint text. So `fg` holds the SGR parameters of the whole style, and
`bg` those of the background alone, which is all that erasing leaves.
"""

from collections.abc import Mapping
from functools import lru_cache
from itertools import islice

from pyte.screens import Char
from wcwidth import wcswidth, wcwidth

from fm_deliver.screen.graphemes import graphemes, is_narrow

JOINER = "\u200d"
BLANK = Char(" ")
_UNSTYLED = BLANK.fg

_COLOURS = {
    **dict.fromkeys((*range(30, 39), *range(90, 98)), 38),
    **dict.fromkeys((*range(40, 49), *range(100, 108)), 48),
}
_SLOTS = {code: code for code in (1, 2, 3, 4, 5, 7, 8, 9)} | _COLOURS
_CLEARS = {22: (1, 2), 39: (38,), 49: (48,)} | {20 + code: (code,) for code in (3, 4, 5, 7, 8, 9)}


@lru_cache(maxsize=4096)
def repaint(style: str, parameters: str) -> Char:
    """A space in `style`, as changed by one SGR sequence."""
    slots: dict[int, str] = {}
    fields = iter((parameters if style == _UNSTYLED else f"{style};{parameters}").split(";"))
    for field in fields:
        code = int(field.partition(":")[0] or 0)
        if code in (38, 48, 58) and ":" not in field:
            form = next(fields, "")
            count = {"2": 3, "5": 1}.get(form)
            values = list(islice(fields, count or 0))
            if len(values) != count:
                continue
            field = ";".join((field, form, *values))
        if code == 0:
            slots.clear()
        elif code in _SLOTS and field != "4:0":
            slots[_SLOTS[code]] = field
        else:
            for slot in _CLEARS.get(code, (code,)):
                slots.pop(slot, None)
    whole = ";".join(slots[slot] for slot in sorted(slots))
    return Char(" ", whole or _UNSTYLED, slots.get(48, _UNSTYLED))


@lru_cache(maxsize=4096)
def cell_width(cluster: str) -> int:
    if len(cluster) == 1 and is_narrow(cluster):
        return 1
    return min(max(wcswidth(cluster), wcwidth(cluster[0]), 0), 2)


@lru_cache(maxsize=4096)
def joins(cluster: str, character: str) -> bool:
    """Whether a character goes into the cell before it."""
    if is_narrow(character) and not cluster.endswith(JOINER):
        return False
    return cell_width(character) == 0 or len(graphemes(cluster + character)) == 1


def render(line: Mapping[int, Char], columns: int) -> str:
    """The second cell of a wide character is empty. A half that lost the other is a space."""
    end = min(max((x + 1 for x, cell in line.items() if cell != BLANK), default=0), columns)
    parts, style, covered = [], _UNSTYLED, False
    for x in range(end):
        if covered:
            covered = False
            continue
        cell = line[x]
        text = cell.data or " "
        if not text.isascii() and cell_width(text) == 2 and x + 1 < columns:
            covered = not line[x + 1].data
            text = text if covered else " "
        if cell.fg != style:
            parts.append(_switch(style, cell.fg))
            style = cell.fg
        parts.append(text)
    return "".join(parts) + _switch(style, _UNSTYLED)


def _switch(old: str, new: str) -> str:
    return ("" if old == _UNSTYLED else "\x1b[0m") + ("" if new == _UNSTYLED else f"\x1b[{new}m")
