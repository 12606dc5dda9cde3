"""Whether a composer holds exactly what we pasted. No I/O."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

from fm_deliver.model.delivery_rules import PasteRules
from fm_deliver.screen.debris import is_scrap
from fm_deliver.screen.graphemes import count_disputed, graphemes

if TYPE_CHECKING:
    from fm_deliver.delivery.garbling import Garbling

# Slow to compile, and most text never needs it.
_INVISIBLE = (
    r"[\xad\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]"
)
_OTHER_LINE_ENDS = "\x85\u2028\u2029"
_SHORTEST_TELLING_PART = 32
_MOST_SHOWN = 4000
"""No composer shows more, and it bounds the cost of a comparison."""


class Echo(Enum):
    WHOLE = auto()
    PART = auto()
    AFTER_FOREIGN = auto()
    FOREIGN = auto()


def squeeze(text: str) -> str:
    """Text without what wrapping, tab stops and terminals change: blanks and zero-width marks."""
    text = "".join(text.split())
    if text.isascii():
        return text
    text = unicodedata.normalize("NFD", re.sub(_INVISIBLE, "", text))
    marks = {ord(c): None for c in set(text) if unicodedata.category(c) in ("Mn", "Me")}
    return text.translate(marks)


def collapsed_if_disputed(payload: str, rules: PasteRules) -> str:
    """Padded until the agent shows a chip, which no dispute over widths can garble."""
    if not (rules.collapse_chars or rules.collapse_lines):
        return payload
    if rules.doubles and rules.doubles.search(payload):
        payload = rules.doubles.compiled.sub(r"\g<0>\g<0>", payload)
    elif not ((rules.collapse_if and rules.collapse_if.search(payload)) or count_disputed(payload)):
        return payload
    padded = payload.ljust(rules.collapse_chars or 0)
    missing = (rules.collapse_lines or 0) - 1 - payload.count("\n")
    # An empty last line may not be counted.
    padded += "\n" * missing + " " if missing > 0 else ""
    return padded if len(padded.encode()) <= rules.max_bytes else payload


def _gaps_in_end(text: str, length: int) -> int:
    """How many runs of white space part the last `length` characters that are none."""
    lengths = accumulate(len(word) for word in reversed(text.split()))
    return sum(each < length for each in lengths)


class Pasted:
    """Our paste, to compare with what the composer shows."""

    def __init__(self, payload: str, rules: PasteRules) -> None:
        self.payload = payload
        self.debris = ""
        """What the composer showed while it was empty. Any of it may show among our text."""
        self._rules = rules

    @cached_property
    def _squeezed(self) -> str:
        return squeeze(self.payload.replace("\t", self._rules.tab_drawn))

    @cached_property
    def _garbling(self) -> "Garbling | None":
        end = self.payload.replace("\t", self._rules.tab_drawn).rstrip()[-_MOST_SHOWN:]
        if not count_disputed(end):
            return None
        from fm_deliver.delivery.garbling import Garbling

        return Garbling(end, squeeze)

    def compare(self, text: str, *, clipped: bool) -> Echo:
        echo = self._compare(text, clipped=clipped)
        if echo is Echo.WHOLE or (text.isascii() and not self.debris):
            return echo
        if self._compare(self._without_overhangs(text), clipped=clipped) is Echo.WHOLE:
            return Echo.WHOLE
        return self._compare(self._swept(text), clipped=clipped) if self.debris else echo

    def _without_overhangs(self, text: str) -> str:
        """Debris can stand just past the end of a row. Only on the last can a person's key."""
        *rows, last = text.rstrip().split("\n")
        return "\n".join([*map(self._without_overhang, rows), last])

    def _without_overhang(self, row: str) -> str:
        kept = row = row.rstrip()
        while kept and is_scrap(row[len(kept) - 1 :]) and self._is_dispensable(kept[-1]):
            kept = kept[:-1]
        return kept if kept.strip() else row

    def _is_dispensable(self, character: str) -> bool:
        return unicodedata.category(character)[0] == "M" or character not in self.payload

    def _swept(self, text: str) -> str:
        for character in self.debris:
            # A plain character could be a person's key, unless it stands apart.
            text = " ".join(text.rsplit(f"  {character}" if character.isascii() else character, 1))
        return text

    def _compare(self, text: str, *, clipped: bool) -> Echo:
        shown = squeeze(text)
        if not shown:
            return self._garbled(text, clipped=False) or Echo.FOREIGN
        chip = self._closing_chip(shown)
        if shown == chip:
            return Echo.WHOLE
        if chip:
            return Echo.AFTER_FOREIGN
        ours = self._squeezed
        if shown == ours or (clipped and ours.endswith(shown)):
            return Echo.WHOLE
        if shown.endswith(ours):
            return Echo.AFTER_FOREIGN
        if garbled := self._garbled(text, clipped=clipped):
            return garbled
        if ours.startswith(shown) or (clipped and shown in ours) or _has_a_gap(shown, ours):
            return Echo.PART
        return Echo.FOREIGN

    def _garbled(self, text: str, *, clipped: bool) -> Echo | None:
        head = self._garbling.before(text, clipped=clipped) if self._garbling else None
        if head is None or not (clipped or len(self.payload.rstrip()) <= _MOST_SHOWN):
            return None
        return Echo.AFTER_FOREIGN if head else Echo.WHOLE

    def is_surely_a_part(self, text: str, pieces: Sequence[str]) -> bool:
        """Whether a part is too long, or too well cut, to be a person's own first words."""
        shown = squeeze(text)
        return len(shown) >= _SHORTEST_TELLING_PART or shown in accumulate(map(squeeze, pieces))

    def ends_an_early_piece(self, text: str, pieces: Sequence[str]) -> bool:
        shown, parts = squeeze(text), accumulate(map(squeeze, pieces))
        return any(part != self._squeezed and part.endswith(shown) for part in parts)

    def before(self, text: str) -> str:
        """The squeezed text that precedes our whole paste."""
        shown = squeeze(self._swept(text))
        ours = self._closing_chip(shown) or self._squeezed
        if self._garbling and not shown.endswith(ours):
            head = self._garbling.before(text, clipped=False)
            return shown if head is None else head
        return shown.removesuffix(ours)

    def backspaces(self, text: str) -> int:
        """How many presses remove our paste from the end of a composer that shows `text`."""
        if chip := self._closing_chip(squeeze(self._swept(text))):
            if (spaces := self._rules.chip_spaces) is None:
                return self._rules.chip_backspaces
            return len(chip) + min(spaces, _gaps_in_end(text, len(chip)))
        clusters = graphemes(self.payload)
        if self.erases_exactly(text):
            presses = len(clusters)
        elif self.compare(text, clipped=True) in (Echo.WHOLE, Echo.PART):
            presses = len(self.payload)  # The most that it can take. Spare ones do nothing.
        else:
            # The fewest that it can take, so that a person's text is left whole.
            presses = sum(
                unicodedata.category(each[0])[0] not in "MC" or each.isascii() for each in clusters
            )
        return presses + self.payload.count("\t") * (self._rules.tab_width - 1)

    def erases_exactly(self, text: str) -> bool:
        """Whether it is known how many presses remove our paste, and nothing else."""
        padded = len(self.payload) - len(self.payload.rstrip()) > 1
        if not (padded or (self._rules.uneven_backspace and count_disputed(self.payload))):
            return True
        return self._closing_chip(squeeze(text)) is not None

    def _closing_chip(self, shown: str) -> str | None:
        for pattern in self._rules.chips:
            for chip in pattern.compiled.finditer(shown):
                # A message may itself end in the words of a chip.
                quoted = self.payload.rstrip()[-1:] == chip[0][-1:] and self._ends_in(chip[0])
                if chip.end() == len(shown) and self._fits(chip) and not quoted:
                    return chip[0]
        return None

    def _ends_in(self, words: str) -> bool:
        return self._squeezed.endswith(words)

    def _fits(self, chip: re.Match[str]) -> bool:
        sizes = chip.groupdict()
        return self._squeezed.startswith(sizes.pop("start", None) or "") and all(
            any(self._has_size(unit, size) for size in _readings_of(chip, unit))
            for unit, count in sizes.items()
            if count
        )

    def _has_size(self, unit: str, count: float) -> bool:
        newlines = self.payload.count("\n")
        # In text that it puts back, an agent may have turned Unicode's line ends into plain ones.
        line_ends = (newlines, newlines + sum(map(self.payload.count, _OTHER_LINE_ENDS)))
        match unit:
            case "lines":
                return count - 1 in line_ends
            case "newlines":
                return count in line_ends
            case "chars":
                return count in set(self._lengths())
            case "kb" | "mb":
                decimal, binary = (1000, 1024) if unit == "kb" else (1000**2, 1024**2)
                size = len(self.payload.encode())
                expanded = size + self.payload.count("\t") * (self._rules.tab_width - 1)
                return size / binary - 1 < count < expanded / decimal + 1
        return False

    def _lengths(self) -> Iterator[int]:
        """Agents count code points or UTF-16 units, before or after expanding tabs."""
        for text in (self.payload, self.payload.replace("\t", " " * self._rules.tab_width)):
            yield len(text)
            yield len(text.encode("utf-16-le")) // 2


def _readings_of(chip: re.Match[str], unit: str) -> Iterator[float]:
    """Squeezing joins a chip's serial number to its size (`#1 4095`), so try every boundary."""
    start, end = chip.span(unit)
    first = len(chip.string[:start].rstrip("0123456789")) + 1
    for boundary in range(min(first, start), start + 1):
        yield float(chip.string[boundary:end].replace(",", ""))


def _has_a_gap(shown: str, ours: str) -> bool:
    """Whether `shown` is ours with one stretch lost on the way."""
    if not _SHORTEST_TELLING_PART <= len(shown) < len(ours):
        return False
    head = next((at for at, character in enumerate(shown) if character != ours[at]), len(shown))
    return ours.endswith(shown[head:])
