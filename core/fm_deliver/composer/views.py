"""Telling the main conversation from the others that an agent can show in its place."""

import re

from fm_deliver.composer.marks import Surroundings
from fm_deliver.model.screen_rules import ComposerRules, OtherConversation
from fm_deliver.screen.graphemes import index_at, width
from fm_deliver.screen.grid import Grid

_LEAST_DIVIDED = 0.8
"""Of the rows. In the rest, the agent and the terminal may disagree on a character's width."""


def other_conversation(rules: ComposerRules, around: Surroundings) -> str | None:
    """The name of the first mark that says so."""
    marks = rules.other_conversations.items()
    return next((name for name, mark in marks if _shows(mark, around)), None)


def _shows(mark: OtherConversation, around: Surroundings) -> bool:
    if not around.show(mark) or around.show(mark.unless):
        return False
    if mark.also and not around.show(mark.also):
        return False
    if mark.where != "below" or {"separator", "label"} - mark.pattern.compiled.groupindex.keys():
        return True
    return any(_is_label(found, around) for found in around.matches(mark))


def _is_label(found: re.Match[str], around: Surroundings) -> bool:
    """Rather than an item of the status line, such as the conversation's own title."""
    rows, ink = found.string, around.ink_below(found.start("label"))
    if ink != around.ink_below(found.start("separator")):
        return False
    items_have_colours = ink != around.ink_below(len(rows) - len(rows.lstrip()))
    return items_have_colours or _count(found["label"], rows) > _count(found["label"], around.title)


def _count(words: str, text: str) -> int:
    return len(re.findall(rf"(?<![\w/]){re.escape(words)}(?![\w/])", text))


def main_column(grid: Grid, divider: str) -> Grid:
    """What is left of a divider that runs from the top of the screen to its bottom, or all."""
    last = grid.row(len(grid.rows) - 1)
    if not divider or divider not in last or divider not in grid.row(0):
        return grid
    for column in (width(last[:index]) for index, each in enumerate(last) if each == divider):
        cuts = [(row, index_at(row, column)) for row in grid.rows]
        if sum(row.startswith(divider, cut) for row, cut in cuts) >= _LEAST_DIVIDED * len(cuts):
            left = grid.copy()
            left.rows = [_before(divider, row, cut) for row, cut in cuts]
            left.cols = column
            return left
    return grid


def _before(divider: str, row: str, expected: int) -> str:
    places = (index for index, each in enumerate(row) if each == divider)
    return row[: min(places, key=lambda index: abs(index - expected), default=expected)].rstrip(" ")
