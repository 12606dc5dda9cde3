"""The agent's state, drawn as rows."""

from functools import lru_cache
from typing import NamedTuple

from fm_deliver.testing.practice.agent import Agent, Dialog
from fm_deliver.testing.practice.cells import graphemes, width, wrap
from fm_deliver.testing.practice.editor import Editor

PLACEHOLDER = "Ask the practice agent"
_MARKS = {"message": "> ", "reply": "● ", "notice": "· "}
_MESSAGE_ROWS = 4


class Frame(NamedTuple):
    rows: list[str]
    cursor: tuple[int, int] | None
    """Column and row, or None to hide it."""


def draw(agent: Agent, cols: int, height: int) -> Frame:
    above = _conversation(agent, cols, height)
    if agent.dialog:
        return Frame((above + _dialog(agent.dialog, cols))[-height:], None)
    if agent.busy:
        above.append("✻ Working… (esc to interrupt)")
    composer, (column, row) = _composer(agent.editor, cols, max(height // 3, 1))
    rows = [*above, *composer, _dim("  practice agent · /help")]
    return Frame(rows[-height:], (column, len(above) + row - max(len(rows) - height, 0)))


def _conversation(agent: Agent, cols: int, height: int) -> list[str]:
    rows: list[str] = []
    for kind, text in list(agent.history)[-height:]:
        rows += [*_entry(_MARKS[kind], text, cols, height if kind != "message" else None), ""]
    for text in agent.queue:
        rows += _entry("Queued: ", text, cols, None)
    return rows


@lru_cache(maxsize=256)
def _entry(mark: str, text: str, cols: int, tail: int | None) -> list[str]:
    """The last `tail` rows of the text, or without `tail` its first few."""
    room = cols - len(mark) - 1
    rows = _hang(mark, wrap(graphemes(text if tail else text[: cols * 2 * _MESSAGE_ROWS]), room))
    if tail:
        return rows[-tail:]
    return rows if len(rows) <= _MESSAGE_ROWS else [*rows[:_MESSAGE_ROWS], "  …"]


def _composer(editor: Editor, cols: int, most_rows: int) -> tuple[list[str], tuple[int, int]]:
    shown = [piece.shown for piece in editor.pieces]
    rows = wrap(shown, cols - 3) if shown else [_dim(PLACEHOLDER)]
    before_cursor = wrap(shown[: editor.cursor], cols - 3)
    hidden = max(len(before_cursor) - most_rows, 0)
    top = f"── ↑ {hidden} more " if hidden else ""
    framed = [top.ljust(cols, "─"), *_hang("❯ ", rows[hidden : hidden + most_rows]), "─" * cols]
    return framed, (2 + width(before_cursor[-1]), len(before_cursor) - hidden)


def _dialog(dialog: Dialog, cols: int) -> list[str]:
    choices = [
        f" {'❯' if index == dialog.selected else ' '} {index + 1}. {choice}"
        for index, choice in enumerate(dialog.choices)
    ]
    question = _hang(" ", wrap(graphemes(dialog.question), cols - 2))
    return ["─" * cols, *question, "", *choices, "", _dim(" Enter to choose · Esc to refuse")]


def _hang(mark: str, rows: list[str]) -> list[str]:
    return [(" " * len(mark) if index else mark) + row for index, row in enumerate(rows)]


def _dim(text: str) -> str:
    return f"\x1b[2m{text}\x1b[0m"
