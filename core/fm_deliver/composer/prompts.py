"""Recognising a shell's prompt, for when the pane's processes can't be seen."""

from fm_deliver.composer.marks import WIDEST_ROW
from fm_deliver.model.rules import Pattern
from fm_deliver.screen.grid import Grid

_WAITING = Pattern(r"[$#%❯λ]|➜ .*|[^\s@]+@.*>|[^\s›❯].*(?:[$#❯]|\D%)| +.*[~/]\S*(?: ?[$#❯]| %)")
_WITH_COMMAND = Pattern(r"[$#%❯➜λ] |[^\s@]+@.*[$#%] |\[\d+\][+-]? +[A-Za-z]+  ")
_RULE = Pattern(r"─{8,}")


def is_shell_row(row: str) -> bool:
    """A prompt, with or without a command, or a shell's notice about a job."""
    row = row[:WIDEST_ROW]
    return bool(_WAITING.fullmatch(row) or _WITH_COMMAND.match(row))


def waiting_prompt(grid: Grid) -> int | None:
    """The row of a prompt with nothing typed: at the cursor, or else last on the screen."""
    if grid.cursor is None:
        y = grid.last_row()
        before = grid.row(y)
    else:
        x, y = grid.cursor
        before = grid.row(y)[:x].rstrip(" ")
    in_a_frame = all(_RULE.fullmatch(grid.row(y + step)) for step in (-1, 1))
    return y if _WAITING.fullmatch(before[:WIDEST_ROW]) and not in_a_frame else None
