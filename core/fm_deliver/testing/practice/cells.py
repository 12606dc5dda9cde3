"""Graphemes, their widths and wrapping, as far as the standard library knows them.

Sharing `screen.graphemes` would let the reader agree with this agent on a mistake.
"""

import unicodedata
from collections.abc import Iterable

_JOINER = "\u200d"


def graphemes(text: str) -> list[str]:
    found: list[str] = []
    for character in text:
        if found and _continues(found[-1], character):
            found[-1] += character
        else:
            found.append(character)
    return found


def width(text: str) -> int:
    return sum(_cells(character) for character in text)


def wrap(pieces: Iterable[str], cols: int) -> list[str]:
    """Rows of at most `cols` cells. No piece is split, and adding one moves none before it."""
    rows, used = [""], 0
    for piece in pieces:
        if piece == "\n":
            rows.append("")
            used = 0
            continue
        shown = " " if unicodedata.category(piece[0]) == "Cc" else piece
        if used + width(shown) > cols:
            rows.append("")
            used = 0
        rows[-1] += shown
        used += width(shown)
    return rows


def _continues(grapheme: str, character: str) -> bool:
    if character.isascii() or grapheme in "\n\t":
        return False
    return (
        unicodedata.category(character).startswith("M")
        or _JOINER in (character, grapheme[-1])
        or "\U0001f3fb" <= character <= "\U0001f3ff"
        or (len(grapheme) == 1 and _is_half_flag(grapheme) and _is_half_flag(character))
    )


def _is_half_flag(character: str) -> bool:
    return "\U0001f1e6" <= character <= "\U0001f1ff"


def _cells(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
