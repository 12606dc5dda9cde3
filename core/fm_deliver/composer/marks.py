"""Looking for a harness's marks at their places around the frame."""

from collections.abc import Iterable
from itertools import islice

from fm_deliver.composer.frames.frame import Frame
from fm_deliver.model.screen_rules import Mark
from fm_deliver.screen.grid import Grid

_NEAREST_ROWS = 30
WIDEST_ROW = 500
"""Patterns see no more of a row than this, which bounds their cost on any input."""


class Surroundings:
    def __init__(self, grid: Grid, frame: Frame, aside: str, title: str | None) -> None:
        above = _nearest(reversed(grid.rows[: max(frame.top, 0)]))
        self._places = {
            "above": "\n".join(reversed(above)),
            "top-edge": frame.top_edge[:WIDEST_ROW],
            "inside": (aside or frame.status)[:WIDEST_ROW],
            "below": "\n".join(_nearest(grid.rows[frame.bottom + 1 :])),
            "title": (title or "")[:WIDEST_ROW],
        }

    def show(self, mark: Mark | None) -> bool:
        return mark is not None and mark.pattern.search(self._places[mark.where]) is not None


def _nearest(rows: Iterable[str]) -> list[str]:
    return [row[:WIDEST_ROW] for row in islice(filter(None, rows), _NEAREST_ROWS)]
