"""Looking for a harness's marks at their places around the frame."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from fm_deliver.composer.frames.frame import Frame
from fm_deliver.model.screen_rules import Mark, Place
from fm_deliver.screen.grid import Grid
from fm_deliver.screen.style import Colour

_NEAREST_ROWS = 30
_MOST_ROWS = 200
WIDEST_ROW = 500
"""Patterns see no more of a row than this, which bounds their cost on any input."""


class Surroundings:
    """With no frame, the only places are the screen and the title."""

    def __init__(self, grid: Grid, frame: Frame | None, aside: str, title: str | None) -> None:
        self._grid, self._frame = grid, frame
        self.title = (title or "")[:WIDEST_ROW]
        self._places: dict[Place, str] = {"title": self.title}
        if frame is None:
            self._places["screen"] = "\n".join(_nearest(grid.rows[-_MOST_ROWS:], _MOST_ROWS))
            return
        above = _nearest(reversed(grid.rows[: max(frame.top, 0)]))
        self._places |= {
            "above": "\n".join(reversed(above)),
            "top-edge": frame.top_edge[:WIDEST_ROW],
            "inside": (aside or frame.status)[:WIDEST_ROW],
            "bottom-edge": frame.bottom_edge[-WIDEST_ROW:],
            "below": "\n".join(_nearest(grid.rows[frame.bottom + 1 :])),
        }

    def note_placeholder(self, words: str) -> None:
        self._places["placeholder"] = words[:WIDEST_ROW]

    def show(self, mark: Mark | None) -> bool:
        if mark is None or mark.where not in self._places:
            return False
        return mark.pattern.search(self._places[mark.where]) is not None

    def matches(self, mark: Mark) -> Iterator[re.Match[str]]:
        return mark.pattern.compiled.finditer(self._places.get(mark.where, ""))

    def ink_below(self, offset: int) -> Colour | None:
        """The colour of the character at that offset in the place `below`."""
        for y in range(self._frame.bottom + 1 if self._frame else 0, len(self._grid.rows)):
            if row := self._grid.rows[y][:WIDEST_ROW]:
                if offset <= len(row):
                    return self._grid.style(y, offset).fg
                offset -= len(row) + 1
        return None


def _nearest(rows: Iterable[str], most: int = _NEAREST_ROWS) -> list[str]:
    return [row[:WIDEST_ROW] for row in islice(filter(None, rows), most)]
