"""Recognising a shell's prompt, for when the pane's processes can't be seen."""

from fm_deliver.composer.marks import WIDEST_ROW
from fm_deliver.model.rules import Pattern
from fm_deliver.screen.grid import Grid

_WAITING = Pattern(r"[$#%❯λ]|➜ .*|[^\s@]+@.*>|[^\s›❯].*(?:[$#❯]|\D%)| +.*[~/]\S*(?: ?[$#❯]| %)")
_WITH_COMMAND = Pattern(r"[$#%❯➜λ] |[^\s@]+@.*[$#%] |\[\d+\][+-]? +[A-Za-z]+  ")
_RULE = Pattern(r"─{8,}")
_BAD_END = Pattern(
    r"\b(?:Killed|Aborted|Segmentation fault|Bus error|Illegal instruction|core dumped)"
    r"|^(?:zsh:|\[\d+\].*\d) +(?:killed|abort|segmentation fault|bus error|illegal hardware)"
    r"|terminated by signal SIG(?!INT|TERM|HUP)|(?:ended with |dead \()(?:status|signal) [1-9]"
)
_NOTICE_ROWS = 3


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


def shows_crash(grid: Grid) -> bool:
    """Whether the program that was in a pane ended without meaning to.

    One that is told to quit tidies up, and leaves the cursor below all that it drew.
    """
    last = max((y for y, row in enumerate(grid.rows) if row), default=0)
    if grid.cursor and last > grid.cursor[1]:
        return True
    notices = grid.rows[max(last + 1 - _NOTICE_ROWS, 0) : last + 1]
    return any(_BAD_END.search(row[:WIDEST_ROW]) for row in notices)
