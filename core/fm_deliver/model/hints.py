"""Advice to use an option, which a front end adds only where the user has that option.

A `detail` reaches every command, the MCP tools and Python alike. So it names a flag only together
with the command that has it, as in `fm-deliver state --explain`.
"""

from collections.abc import Mapping

from fm_deliver.model.reasons import Reason

HINTS = {
    Reason.BLANK_MESSAGE: ("file", "To take the text from a file or stdin, use {}."),
    Reason.BUSY: ("wait", "To wait longer, raise {}."),
    Reason.NO_AGENT: ("harness", "If an agent does run there, say which kind with {}."),
    Reason.TIMED_OUT: ("timeout", "To allow more time, raise {}."),
    Reason.UNSAFE_TEXT: ("command", "If you do want that, pass {}."),
}


def with_hint(words: str, outcome: str, reason: Reason, offered: Mapping[str, str]) -> str:
    """`offered` has the name of each option of the call that was made, and how a user writes it."""
    option, hint = HINTS.get(reason, ("", ""))
    if option in offered and outcome in ("failed", "deferred"):  # Only these are safe to repeat.
        return f"{words} {hint.format(offered[option])}"
    return words
