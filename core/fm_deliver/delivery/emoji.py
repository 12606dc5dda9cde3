"""Echoes that are garbled because the agent and the terminal give an emoji different widths.

An agent that thinks it narrower draws over it, or over the next one. An agent that thinks it wider
skips cells, which keep whatever they showed before. The composer's own text is whole either way.
"""

import re
from collections.abc import Callable
from itertools import groupby

from fm_deliver.screen.graphemes import graphemes

# A joiner, the emoji selector, a keycap or a skin tone.
_SEQUENCE_PART = re.compile("[\u200d\ufe0f\u20e3\U0001f3fb-\U0001f3ff]")
_PICTURE = re.compile("[\u2600-\u27bf\U0001f300-\U0001faff]")
_MOST_CHARACTERS = 4000
"""No composer shows more, and it bounds the cost of a comparison."""


class EmojiEcho:
    def __init__(self, payload: str, squeeze: Callable[[str], str]) -> None:
        self._squeeze = squeeze
        self._parts: list[tuple[str, int | None]] = []
        """Squeezed text, and for a disputed emoji the most cells that may be skipped after it."""
        self._cut = len(payload) > _MOST_CHARACTERS
        payload = payload[-_MOST_CHARACTERS:]
        if not _SEQUENCE_PART.search(payload):
            return
        for disputed, run in groupby(graphemes(payload), _is_disputed):
            if disputed:
                self._parts += [(squeeze(emoji), _skipped_cells(emoji)) for emoji in run]
            elif plain := squeeze("".join(run)):
                self._parts.append((plain, None))

    def is_whole(self, text: str, *, clipped: bool) -> bool:
        """Whether `text` is the payload, but for lost emoji and stale cells just after one."""
        if not self._parts:
            return False
        shown = self._squeeze(text)
        # A person's keys would follow our closing space, so at the end stale cells must adjoin.
        last_word = len(self._squeeze(text.split()[-1]))
        ends = {len(shown)}
        for part, skipped in reversed(self._parts):
            if skipped is None:
                if clipped and any(part.endswith(shown[:end]) for end in ends):
                    return True
                ends = {end - len(part) for end in ends if shown.endswith(part, 0, end)}
                continue
            ends |= {
                end - stale - len(part)
                for end in ends
                for stale in range(min(skipped, end) + 1)
                if shown.endswith(part, 0, end - stale) and (end < len(shown) or stale < last_word)
            }
        return 0 in ends and (clipped or not self._cut)


def _is_disputed(grapheme: str) -> bool:
    """Joiners also shape the letters of some scripts, which must be seen."""
    return not grapheme[0].isalpha() and _SEQUENCE_PART.search(grapheme) is not None


def _skipped_cells(emoji: str) -> int:
    return 2 * max(len(_PICTURE.findall(emoji)) - 1, 0)
