"""Echoes that are garbled because the agent and the terminal measure a character differently.

An agent that thinks it narrower draws over it, or over its neighbour. An agent that thinks it wider
skips cells, which keep whatever they showed before. The composer's own text is whole either way.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

from fm_deliver.screen.graphemes import count_disputed, graphemes

# A joiner, the emoji selector, a keycap, a skin tone or half a flag.
_SEQUENCE_PART = re.compile("[\u200d\ufe0f\u20e3\U0001f3fb-\U0001f3ff\U0001f1e6-\U0001f1ff]")
_PICTURE = re.compile("[\u2600-\u27bf\U0001f1e6-\U0001f1ff\U0001f300-\U0001faff]")
_FEWEST_TELLING = 8
_MOST_PICTURES = 8


class _Glyph(NamedTuple):
    forms: tuple[str, ...]
    """The ways in which it can be drawn."""
    cost: int
    """What it takes from its word's allowance if it is missing."""
    skipped: int = 0
    """The most stale cells that can follow it."""


class Garbling:
    """A word may lack one letter for every two disputed characters in it, and gain none."""

    def __init__(self, text: str, squeeze: Callable[[str], str]) -> None:
        self._squeeze = squeeze
        self._words = [(list(self._glyphs(word)), _allowance(word)) for word in text.split()]

    def before(self, text: str, *, clipped: bool) -> str | None:
        """The squeezed text that precedes ours. None if `text` doesn't end in ours."""
        shown = self._squeeze(text)
        last_word = len(self._squeeze(text.split()[-1])) if shown else 0
        starts = {len(shown): 0}
        for glyphs, allowance in reversed(self._words):
            starts = dict.fromkeys(starts, allowance)
            for glyph in reversed(glyphs):
                starts = _step_back(starts, glyph, shown, last_word)
                if not starts:
                    return None
                if clipped and 0 in starts:
                    return ""
        start = min(starts)
        # The end of a person's own text could pass for so little of ours.
        return None if start and len(shown) - start < _FEWEST_TELLING else shown[:start]

    def _glyphs(self, word: str) -> Iterator[_Glyph]:
        for cluster in graphemes(word):
            if _is_emoji_sequence(cluster):
                pictures = len(_PICTURE.findall(cluster))
                yield _Glyph(_stretches(self._squeeze(cluster)), 0, 2 * max(pictures - 1, 0))
                continue
            for character in self._squeeze(cluster):
                in_parts = self._squeeze(unicodedata.normalize("NFKD", character))
                # A mark shares its letter's cell, if the agent has its way.
                is_mark = unicodedata.category(character)[0] in "MC"
                yield _Glyph((character, in_parts), 0 if is_mark else 1)


def _step_back(ends: dict[int, int], glyph: _Glyph, shown: str, last_word: int) -> dict[int, int]:
    """From where `glyph` may end to where it may start, each with the most allowance left."""
    starts = {end: left - glyph.cost for end, left in ends.items() if left >= glyph.cost}
    for end, left in ends.items():
        # A person's keys would follow our closing space, so at the end stale cells must adjoin.
        most = min(glyph.skipped, end if end < len(shown) else max(last_word - 1, 0))
        for stop in range(end - most, end + 1):
            for form in glyph.forms:
                if shown.endswith(form, 0, stop):
                    start = stop - len(form)
                    starts[start] = max(left, starts.get(start, 0))
    return starts


def _stretches(emoji: str) -> tuple[str, ...]:
    """A terminal that draws a sequence's pictures one by one may keep only some."""
    cuts = combinations(range(min(len(emoji), _MOST_PICTURES) + 1), 2)
    return (emoji, *(emoji[start:end] for start, end in cuts))


def _allowance(word: str) -> int:
    return count_disputed("".join(c for c in graphemes(word) if not _is_emoji_sequence(c))) // 2


def _is_emoji_sequence(cluster: str) -> bool:
    """Joiners also shape the letters of some scripts."""
    return not cluster[0].isalpha() and _SEQUENCE_PART.search(cluster) is not None
