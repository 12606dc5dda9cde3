"""Recognising a shell's prompt, for when the pane's processes can't be seen."""

from fm_deliver.composer.marks import WIDEST_ROW
from fm_deliver.model.rules import Pattern
from fm_deliver.screen.grid import Grid

_WAITING = Pattern(r"[$#%❯λ]|➜ .*|[^\s@]+@.*>|[^\s›❯].*(?:[$#❯]|\D%)")
_WITH_COMMAND = Pattern(r"[$#%❯➜λ] |[^\s@]+@.*[$#%] |\[\d+\][+-]? +[A-Za-z]+  ")


def is_shell_row(row: str) -> bool:
    """A prompt, with or without a command, or a shell's notice about a job."""
    row = row[:WIDEST_ROW]
    return bool(_WAITING.fullmatch(row) or _WITH_COMMAND.match(row))


def waiting_prompt(grid: Grid) -> int | None:
    """The row of a prompt with nothing typed: at the cursor, or else last on the screen."""
    if grid.cursor is None:
        y = max((y for y, row in enumerate(grid.rows) if row), default=0)
        before = grid.row(y)
    else:
        x, y = grid.cursor
        before = grid.row(y)[:x].rstrip(" ")
    return y if _WAITING.fullmatch(before[:WIDEST_ROW]) else None
