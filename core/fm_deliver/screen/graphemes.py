"""Characters as a person counts them, and the cells that they take."""

import unicodedata
from functools import lru_cache

from fm_deliver.model.rules import Pattern

_MAYBE_NOT_NARROW = Pattern(
    "[^\x00-\u02ff\u0370-\u0482\u2010-\u2027\u2030-\u205e\u2190-\u22ff\u2500-\u25fc\u276f"
    "\u2800-\u28ff]"
)


def graphemes(text: str) -> list[str]:
    if text.isascii() and "\r\n" not in text:
        return list(text)
    import regex

    return regex.findall(r"\X", text)


def is_narrow(text: str) -> bool:
    """Every character surely takes one cell, so an index is a column."""
    return text.isascii() or not _MAYBE_NOT_NARROW.search(text)


def count_disputed(text: str) -> int:
    """How many characters an agent and a terminal may measure or cluster differently."""
    return 0 if text.isascii() else sum(map(_is_disputed, text))


@lru_cache(maxsize=4096)
def _is_disputed(character: str) -> bool:
    """Only alphabets without shaping, and what has always been wide, are agreed on."""
    kind = unicodedata.ucd_3_2_0.category(character)
    if kind[0] in "MC":
        return not character.isascii()
    is_jamo = "\u1100" <= character <= "\u11ff"  # Wide, but it joins its neighbours.
    wide = unicodedata.ucd_3_2_0.east_asian_width(character) in "WF" and not is_jamo
    return not (wide or is_narrow(character))


def width(text: str) -> int:
    return len(text) if is_narrow(text) else sum(map(_least_width, graphemes(text)))


def index_at(text: str, column: int) -> int:
    """The index of the character in that column, counting on past the end as if through spaces."""
    if is_narrow(text[: column + 1]):
        return column
    index = 0
    for grapheme in graphemes(text):
        column -= _least_width(grapheme)
        if column < 0:
            return index
        index += len(grapheme)
    return index + column


def _least_width(grapheme: str) -> int:
    """Terminals disagree on joined emoji and selectors, but none goes below the first character."""
    from wcwidth import wcwidth

    return max(wcwidth(grapheme[0]), 0)
