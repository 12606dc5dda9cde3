"""Whether a composer holds the very prompt whose turn was interrupted. No I/O."""

import re
from itertools import takewhile

from fm_deliver.delivery.echo import Echo, Pasted, squeeze
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.screen.graphemes import graphemes

_TIME_STAMP = re.compile(r"  \d?\d:\d\d(?: [AP]M)?\W*$")
# A space at either end of a prompt shows in neither the screen nor the log.
_OUTER_SPACES = 2


def backspaces(before: Reading, now: Reading, harness: Harness, logged: str | None) -> int:
    """How many presses erase the prompt, or 0 if the text may be anything else.

    `before` is the screen at the interrupt, and `logged` the turn's message in the agent's log.
    """
    untouched = before.composer == "empty" and now.layout.cursor_at_end is not False
    if not (untouched and now.composer == "pending" and now.reason is not Reason.SHELL_MODE):
        return 0
    text = now.text or ""
    if logged:
        prompt = Pasted(logged, harness.paste)
        if prompt.compare(text, clipped=now.layout.clipped) is Echo.WHOLE:
            return prompt.backspaces(text) + _OUTER_SPACES
    if not now.layout.clipped and squeeze(text) and squeeze(text) == _last_prompt(before, harness):
        return len(graphemes(text)) + _OUTER_SPACES
    return 0


def is_last_sent(prompt: str, reading: Reading, harness: Harness) -> bool:
    shown = _last_prompt(reading, harness)
    return bool(shown) and squeeze(prompt).startswith(shown)


def _last_prompt(reading: Reading, harness: Harness) -> str:
    """The first paragraph of the lowest message on screen, squeezed."""
    rows = [_TIME_STAMP.sub("", row) for row in reading.layout.history]
    for index in reversed(range(len(rows))):
        if start := harness.proof.sent.match(rows[index]):
            rest = takewhile(str.strip, rows[index + 1 :])
            return squeeze("".join([rows[index][start.end() :], *rest]))
    return ""
