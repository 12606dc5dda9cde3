"""Where a composer is on a screen."""

from msgspec import Struct

from fm_deliver.model.screen_rules import FrameRule


class Line(Struct, frozen=True):
    """The part of a row that can hold text."""

    y: int
    start: int
    """The index in the row at which `text` starts."""
    text: str
    gutter: str = ""
    """The character at the right edge, where a scrollbar would be. `text` still has it."""


class Frame(Struct, frozen=True, kw_only=True):
    rule: FrameRule
    top: int
    bottom: int
    """The first and last rows, edges included."""
    lines: tuple[Line, ...]
    glyph: str = ""
    top_edge: str = ""
    bottom_edge: str = ""
    status: str = ""
    """Text inside the frame that is the agent's own."""
    cut_off: bool = False
    """Part of the frame is off the screen."""

    @property
    def distinctive(self) -> bool:
        """It says something about who drew it, as a mere pair of rules does not."""
        if self.rule.common:
            return False
        whole = bool(self.rule.glyphs) and not self.cut_off
        return whole or bool(self.glyph) or self.rule.shape == "bar"


def glyph_column(row: str, rule: FrameRule, margin: int = 0) -> int | None:
    """The column of the rule's glyph, if that is the first thing in the row after `margin`."""
    column = len(row) - len(row[margin:].lstrip(" "))
    found = row[column : column + 1]
    placed = column > margin if rule.centred else column in rule.columns
    fits = found and found in rule.glyphs + rule.shell_glyphs and placed
    return column if fits else None
