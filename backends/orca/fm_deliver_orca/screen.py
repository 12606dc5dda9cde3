"""Undoing what Orca does to a screen: it cuts the composer's text out, and leaves the glyph."""

import re

from fm_deliver.plugin import BackendError, Reason
from fm_deliver_orca.replies import Read

_GLYPHS = ("❯", "›", "»")
_BOX_TOP = re.compile(r"( *)╭─+╮")


def whole_screen(read: Read) -> str:
    if read.status != "exited":
        _check_source(read.source)
    rows = list(read.tail)
    if read.draft:
        places = [y for y, row in enumerate(rows) if row.strip() in _GLYPHS]
        if not places:
            # Without the draft, the composer could pass for an empty one.
            raise BackendError(
                Reason.BACKEND_ERROR,
                "Orca reported a draft, but its screen shows no input box. Look at the terminal.",
            )
        y = places[-1]
        first, *rest = read.draft.split("\n")
        lines = [f"{rows[y].strip()} {first}", *(f"  {line}" for line in rest)]
        if box := _BOX_TOP.fullmatch(rows[y - 1].rstrip() if y else ""):
            lines = [f"{box[1]}│ {line}".ljust(box.end() - 3) + "  │" for line in lines]
        rows[y : y + 1] = lines
    return "".join(f"{row}\n" for row in rows)


def _check_source(source: str | None) -> None:
    if source is None:
        # An older Orca drops the `screen` parameter, and answers with piled-up output.
        raise BackendError(
            Reason.BACKEND_TOO_OLD,
            "This Orca can't show a terminal's screen. Update it to 1.4.187 or later.",
        )
    if source != "screen":
        raise BackendError(
            Reason.BACKEND_ERROR, "Orca has no screen for the terminal. Show it once in the app."
        )
