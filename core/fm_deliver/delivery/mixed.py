"""A composer that holds more than our paste, and the keys that take out only ours. No I/O."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from fm_deliver.delivery.echo import Echo, Pasted, squeeze
from fm_deliver.model.delivery_rules import PasteRules
from fm_deliver.model.harness import Harness
from fm_deliver.model.keys import parse_key
from fm_deliver.model.reading import Reading
from fm_deliver.screen.graphemes import count_disputed, graphemes, is_narrow

_SHORTEST_CLIPPED = 32
_ANY_CHIP = re.compile(r"\[[^\[\]]{3,}\]")


class Mixed(NamedTuple):
    theirs: str
    """What is left once ours has gone, squeezed."""
    keys: tuple[str, ...]
    way_back: tuple[str, ...] = ()
    """What puts the cursor back at the end, if that has to wait until the erasure shows."""


class TypedSubmit:
    """Our submit key, which the agent may have put among a person's keys as a blank."""

    def __init__(self, key: str) -> None:
        self._blank = " " if parse_key(key) == "Tab" else "\n"
        self._first_seen = ""

    def places(self, tail: str, presses: int) -> set[int]:
        """Where it stands in the text after ours. Nowhere, if that is not certain."""
        # It looks like a person's own blanks, but it is drawn before those that they type later.
        if not self._first_seen and tail.count(self._blank) >= presses:
            self._first_seen = tail[: tail.rindex(self._blank) + 1]
        places = {at for at, each in enumerate(self._first_seen) if each == self._blank}
        # Past the end of a row, the count of keys can be out by one.
        wraps = any(each == "\n" and at not in places for at, each in enumerate(tail))
        certain = len(places) == presses and tail.startswith(self._first_seen) and not wraps
        return places if certain else set()


def mixed(
    pasted: Pasted,
    reading: Reading,
    harness: Harness,
    submit: TypedSubmit | None = None,
    presses: int = 0,
) -> Mixed | None:
    """None unless a person's text is beside ours, and the number of keys is certain."""
    text = reading.text or ""
    if pasted.compare(text, clipped=reading.layout.clipped) is Echo.AFTER_FOREIGN:
        keys = ("Backspace",) * pasted.backspaces(text)
        return Mixed(pasted.before(text), keys) if pasted.erases_exactly(text) else None
    if not (harness.composer.arrows and reading.layout.cursor_at_end):
        return None
    found = _find(pasted, harness.paste, text, clipped=reading.layout.clipped)
    if found is None or not pasted.erases_exactly(text[: found[1]]):
        return None
    head, end, own_spaces = found
    padding, tail = text[end : end + own_spaces], text[end + own_spaces :]
    ours = submit.places(tail, presses) if submit else set()
    typed = "".join(each for at, each in enumerate(tail) if at not in ours)
    if padding.strip() or not _can_be_counted(padding + typed, head, reading, harness):
        return None
    keys = tuple("Backspace" if at in ours else "Left" for at in reversed(range(len(tail))))
    keys += ("Backspace",) * pasted.backspaces(text[:end])
    theirs, way_back = head + squeeze(typed), ("Right",) * len(typed)
    if harness.composer.late_right:
        return Mixed(theirs, keys, way_back)
    return Mixed(theirs, keys + way_back)


def is_garbled(pasted: Pasted, text: str) -> bool:
    """Whether nothing is there but our paste, misdrawn or with chips for parts of it."""
    shown, ours = squeeze(text), squeeze(pasted.payload)
    if 2 * len(shown) >= len(ours) and count_disputed(pasted.payload):
        drawn, given = (Counter(unicodedata.normalize("NFKD", each)) for each in (shown, ours))
        if drawn <= given:
            return True
    if any(pasted.compare(chip, clipped=False) is Echo.WHOLE for chip in _ANY_CHIP.findall(shown)):
        return False  # All of ours is in that chip, so the rest is a person's.
    *stretches, last = _ANY_CHIP.split(shown)
    if not stretches or not ours.startswith(stretches[0]) or not ours.endswith(last):
        return False
    position = 0
    for stretch in stretches:
        if (position := ours.find(stretch, position)) < 0:
            return False
        position += len(stretch)
    return position < len(ours) - len(last)


def _find(
    pasted: Pasted, rules: PasteRules, text: str, *, clipped: bool
) -> tuple[str, int, int] | None:
    """The squeezed text before ours, where ours ends, and how many spaces after that are ours."""
    ends = [index + 1 for index, each in enumerate(text) for _ in squeeze(each)]
    shown, ours = squeeze(text), squeeze(pasted.payload)
    if len(ends) != len(shown):
        return None
    for chip in (m for each in rules.chips for m in each.compiled.finditer(shown)):
        end = ends[chip.end() - 1]
        if pasted.before(text[:end]) == shown[: chip.start()]:
            return shown[: chip.start()], end, rules.chip_backspaces - 1
    start = shown.find(ours)
    if start >= 0 and start == shown.rfind(ours):
        head, length = shown[:start], start + len(ours)
    else:
        lengths = range(_SHORTEST_CLIPPED, len(shown)) if clipped else ()
        fitting = [length for length in lengths if ours.endswith(shown[:length])]
        if len(fitting) != 1:
            return None
        head, length = "", fitting[0]
    # A closing accent is not in the squeezed text.
    whole = pasted.payload.rstrip()
    if not (length and text[: ends[length - 1]].endswith(whole[-1])):
        return None
    return head, ends[length - 1], len(pasted.payload) - len(whole)


def _can_be_counted(tail: str, head: str, reading: Reading, harness: Harness) -> bool:
    if not tail.strip() or "[" in tail or len(graphemes(tail)) != len(tail):
        return False
    # Typed spaces show only by the cursor, whose column is disputed after wide characters.
    last_row = (reading.text or "").rpartition("\n")[2]
    if harness.composer.cursor == "visible" and not is_narrow(last_row):
        return False
    # A row ends at a space or a line end. If it was at neither, we go one too far, into the head.
    return "\n" not in tail or (is_narrow(tail) and not head and not reading.layout.clipped)
