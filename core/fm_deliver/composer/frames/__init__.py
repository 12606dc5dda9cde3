"""The shapes that agents draw around a composer. Each finder proposes one place, or none."""

from collections.abc import Callable

from fm_deliver.composer.frames.bar import find_bar
from fm_deliver.composer.frames.bare import find_bare
from fm_deliver.composer.frames.edged import find_barred_band, find_between_edges, find_box
from fm_deliver.composer.frames.frame import Frame
from fm_deliver.composer.frames.line import find_line
from fm_deliver.composer.frames.margin import find_margin
from fm_deliver.composer.frames.repeated import find_repeated
from fm_deliver.model.screen_rules import ComposerRules, FrameRule
from fm_deliver.screen.grid import Grid

Finder = Callable[[Grid, FrameRule, ComposerRules, int | None], Frame | None]

FINDERS: dict[str, Finder] = {
    "rules": find_between_edges,
    "band": find_between_edges,
    "barred-band": find_barred_band,
    "box": find_box,
    "margin": find_margin,
    "bar": find_bar,
    "bare": find_bare,
    "line": find_line,
    "repeated": find_repeated,
}
"""The last argument is the cursor's row. With it a finder looks there, and else at the bottom."""
