"""Whether the message that went in is exactly ours, or gained a person's key on the way. No I/O."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from fm_deliver.delivery.echo import squeeze
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Reading

_END_COMPARED = 24
_MOST_SHOWN = 12_000
_MOST_LOST = 2
# A time stamp, a scrollbar or a sidebar stands well apart from the text.
_RIGHT_MARGIN = re.compile(r"(?<=\S) {3,}\S.*|  \d?\d:\d\d(?: [AP]M)?\W*$")


class Ending(Enum):
    EXACT = auto()
    LONGER = auto()
    UNSEEN = auto()


class Endings(NamedTuple):
    """How often the history shows the end of our text, at the end of a row and before more."""

    exact: int
    longer: int

    def since(self, before: "Endings") -> Ending:
        if self.longer > before.longer:
            return Ending.LONGER
        return Ending.EXACT if self.exact > before.exact else Ending.UNSEEN


def endings(text: str, reading: Reading, harness: Harness) -> Endings:
    ours = _telling_end(text)
    shown, starts, ends = "", set(), set()
    for row in filter(None, reading.layout.history):
        if prefix := harness.proof.sent.match(row):
            starts.add(len(shown))
            row = row[prefix.end() :]
        shown += _body_of(row)
        ends.add(len(shown))
    whole = len(ours) < _END_COMPARED
    at_row_end = [
        found.end() in ends
        for found in re.finditer(re.escape(ours), shown)
        if not whole or found.start() in starts
    ]
    return Endings(sum(at_row_end), len(at_row_end) - sum(at_row_end))


def _telling_end(text: str) -> str:
    """An end that the text has nowhere else: there, more of our own would follow it."""
    ours, size = squeeze(text[-_MOST_SHOWN:]), _END_COMPARED
    while size < len(ours) and ours[-size:] in ours[:-1]:
        size *= 2
    return ours[-size:]


@lru_cache(maxsize=256)
def _body_of(row: str) -> str:
    """Most rows are the same from one look to the next."""
    return squeeze(_RIGHT_MARGIN.sub("", row))


def is_same(text: str, other: str) -> bool:
    return "".join(text.split()) == "".join(other.split())


def resembles(ours: str, theirs: str) -> bool:
    """Whether `theirs` is our text with a few keys pressed in it, or with more around it."""
    ours, theirs = squeeze(ours), squeeze(theirs)
    if ours in theirs:
        return True
    shorter = min(len(ours), len(theirs))
    head = next((at for at in range(shorter) if ours[at] != theirs[at]), shorter)
    tail = next((at for at in range(shorter - head) if ours[~at] != theirs[~at]), shorter - head)
    lost = len(ours) - head - tail
    return lost <= min(_MOST_LOST, len(ours) // 2)
