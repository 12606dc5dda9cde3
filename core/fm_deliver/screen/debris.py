"""What stays on screen where a terminal drew a character wider than its program expected.

A program that repaints only the cells that it has changed never erases the rest.
"""

import re
import unicodedata

from fm_deliver.screen.graphemes import count_disputed, index_at
from fm_deliver.screen.grid import Grid

_WORD = re.compile(r"[^ ]+")
_LONGEST_SCRAP = 3


def may_be_debris(text: str) -> bool:
    ink = text.replace(" ", "")
    return bool(ink) and count_disputed(ink) == len(ink)


def is_scrap(word: str) -> bool:
    return len(word) <= _LONGEST_SCRAP and may_be_debris(word)


def count_cell_sharers(text: str) -> int:
    """How many characters at its start take no cell, and so lie in the one before."""
    takes_a_cell = (unicodedata.category(each) not in ("Cf", "Mn", "Me") for each in text)
    return next((index for index, takes in enumerate(takes_a_cell) if takes), len(text))


def without_debris(grid: Grid, y: int, start: int, text: str) -> str:
    """`text`, from index `start` of a row, less closing scraps that lie beyond unwritten cells.

    This tells only where typed spaces are drawn in the colour of typed letters, and blanks are not.
    """
    if text.isascii() or not grid.styled:
        return text
    cursor = grid.cursor[0] if grid.cursor and grid.cursor[1] == y else None
    for word in reversed(list(_WORD.finditer(text))):
        at = start + word.start()
        apart = word.start() and grid.style(y, at - 1).fg != grid.style(y, at).fg
        typed = cursor is not None and index_at(grid.row(y), cursor) > at
        # Disputed text has gaps of its own, but none before a mark.
        gappy = text[0] != " " and count_disputed(text[: word.start()])
        alone = not gappy or unicodedata.category(word[0][0])[0] == "M"
        unseen = count_cell_sharers(word[0]) == len(word[0])
        if not unseen and (typed or not (apart and alone and is_scrap(word[0]))):
            break
        text = text[: word.start()].rstrip(" ")
    return text
