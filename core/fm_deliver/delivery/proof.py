"""Whether the conversation on screen has gained our message. No I/O.

Agents reflow a message, render its Markdown and show only its head, its tail or a chip, so it is
known by the letters and digits at its ends. The same text may be there from before, so only a rise
over the baseline counts.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, takewhile

from msgspec import Struct
from msgspec.structs import replace

from fm_deliver.delivery.echo import squeeze
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Reading
from fm_deliver.model.rules import Pattern
from fm_deliver.screen.graphemes import count_disputed

_DECORATION = re.compile(r"[\W_]+")
# Some agents put the time in the right margin of a message's first row.
_TIME_STAMP = re.compile(r"  \d?\d:\d\d(?: [AP]M)?[^\w\n]*$", re.MULTILINE)
# Terminals can lose it, digit and all.
_KEYCAP = re.compile(r"\d\ufe0f?\u20e3")
_SHORT_HEAD, _LONG_HEAD, _TAIL = 12, 48, 32
_ROUGH_HEAD, _LETTERS_FOR_A_LOSS = 16, 4
_ENDS_READ = 2000
_SHORTEST_CUT_TAIL = 4
_FEWEST_ROWS_OF_A_SCREENFUL = 4
_LONGEST_NEVER_COLLAPSED = 100
_MOST_ROWS_REMEMBERED = 4000


class Baseline(Struct, frozen=True, kw_only=True):
    """The history just before the paste. It is journalled, so it holds no text."""

    idle: bool = True
    short_heads: int = 0
    long_heads: int = 0
    tails: int = 0
    cut_tail: bool = False
    """The top of the screen cuts through the message, and leaves less than a tail."""
    chips: int = 0
    queue_marks: int = 0
    rejections: int = 0
    neighbours: int = 0
    """A checksum of the rows around the last showing of the message."""
    neighbours_at_submit: int | None = None
    history: int = 0
    rows: tuple[int, ...] = ()
    """A checksum of each row."""


class Evidence:
    def __init__(self, text: str, harness: Harness) -> None:
        self._harness = harness
        self._folded: dict[str, str] = {}
        self._measured: tuple[Reading, Baseline] | None = None
        self._has_letters = any(map(str.isalnum, _KEYCAP.sub("", text[:_ENDS_READ])))
        # Such a message's first row can be all signs, like a rule or a code fence.
        self._opens_with_a_sign = not text.lstrip()[:1].isalnum()
        self.collapsible = len(text) > _LONGEST_NEVER_COLLAPSED or "\n" in text
        self._head = self._fold(text[:_ENDS_READ])[:_LONG_HEAD]
        self._tail = self._fold(text[-_ENDS_READ:])[-_TAIL:]
        self._first_line = squeeze(text.lstrip().partition("\n")[0])
        self._rough_head = self._head[:_ROUGH_HEAD]
        self._losable = min(
            count_disputed(text[:_LONG_HEAD]), len(self._rough_head) // _LETTERS_FOR_A_LOSS
        )

    def measure(self, reading: Reading) -> Baseline:
        if not (self._measured and self._measured[0] is reading):
            self._measured = reading, self._measure(reading)
        return self._measured[1]

    def _measure(self, reading: Reading) -> Baseline:
        rows = [row for row in reading.layout.history if row.strip()]
        text = "\n".join(rows)
        rules = self._harness.proof
        bodies = [self._fold_row(_after(rules.sent, row) or row) for row in rows]
        # A row of the message may itself start with the words of the agent's prefix.
        wholes = [self._fold_row(row) for row in rows] if self._has_letters else bodies
        showings = [
            (index, first + "".join(wholes[index + 1 : index + _LONG_HEAD]))
            for index, row in enumerate(rows)
            for first in {bodies[index], wholes[index]}
            if (first or self._opens_with_a_sign)
            and (_after(rules.sent, row) or _TIME_STAMP.search(row))
        ]
        starts = [index for index, shown in showings if self._opens(shown)]
        starts = sorted([*starts, *self._excerpts(rows, bodies)]) if "…" in text else starts
        starts = sorted([*starts, *self._queued_first_lines(rows) - set(starts)])
        squeezed = "".join(text.split())
        return Baseline(
            idle=reading.activity == "idle",
            short_heads=len(starts),
            long_heads=sum(shown.startswith(self._head) for _, shown in showings),
            tails="".join(wholes).count(self._tail) if len(self._tail) == _TAIL else 0,
            cut_tail=self._opens_with_our_end(rows, bodies),
            chips=sum(_count(chip, squeezed) for chip in self._harness.paste.chips),
            queue_marks=_count(rules.queued, text),
            rejections=_count(rules.rejected, text),
            neighbours=_checksum(_around(bodies, starts)),
            history=_checksum(rows),
            rows=tuple(_checksum([row]) for row in rows),
        )

    def _opens(self, shown: str) -> bool:
        """Where widths are disputed, the agent draws over some letters and skips some cells."""
        if shown.startswith(self._head[:_SHORT_HEAD]):
            return True
        if not self._losable:
            return False
        head, losable = self._rough_head, self._losable
        return _common_length(head, shown[: len(head) + losable]) >= len(head) - losable

    def _excerpts(self, rows: Sequence[str], bodies: Sequence[str]) -> Iterator[int]:
        """Where a row with only an ellipsis cuts the message off, before it has shown a head."""
        head = self._head[:_SHORT_HEAD]
        for end in (index for index, row in enumerate(rows) if row.strip() == "…"):
            for start in range(max(end - _SHORT_HEAD, 0), end):
                shown = "".join(bodies[start:end])
                opens = bodies[start] and _after(self._harness.proof.sent, rows[start])
                if opens and shown != head and head.startswith(shown):
                    yield start

    def _queued_first_lines(self, rows: Sequence[str]) -> set[int]:
        """A queue may show no more of a message, and that can be less than a head."""
        rules = self._harness.proof
        return {
            index
            for index, row in enumerate(rows)
            if _count(rules.queued, row)
            and squeeze(_after(rules.sent, row) or "") == self._first_line != ""
        }

    def _opens_with_our_end(self, rows: Sequence[str], bodies: Sequence[str]) -> bool:
        sent_rows = takewhile(self._harness.proof.sent.match, rows)
        tops = accumulate(body for _, body in zip(sent_rows, bodies, strict=False))
        return any(len(top) >= _SHORTEST_CUT_TAIL and self._tail.endswith(top) for top in tops)

    def _fold_row(self, row: str) -> str:
        """Most rows are the same from one look to the next."""
        if row not in self._folded:
            if len(self._folded) >= _MOST_ROWS_REMEMBERED:
                self._folded.clear()
            self._folded[row] = self._fold(row)
        return self._folded[row]

    def _fold(self, text: str) -> str:
        text = _TIME_STAMP.sub("", text) if ":" in text else text
        if not self._has_letters:
            return squeeze(text)
        # Some agents draw a character as its parts.
        return _DECORATION.sub("", squeeze(unicodedata.normalize("NFKD", _KEYCAP.sub("", text))))


def at_submit(before: Baseline, now: Baseline) -> Baseline:
    """What shows while the composer still holds the message is not the message.

    Neither look will do alone: a paste makes an agent repaint, and a tall one hides rows.
    """
    return replace(
        before,
        short_heads=max(before.short_heads, now.short_heads),
        long_heads=max(before.long_heads, now.long_heads),
        tails=max(before.tails, now.tails),
        cut_tail=before.cut_tail or now.cut_tail,
        chips=max(before.chips, now.chips),
        neighbours_at_submit=now.neighbours,
    )


def gained_a_head(before: Baseline, now: Baseline) -> bool:
    return now.short_heads > before.short_heads or now.long_heads > before.long_heads


def gained_message(before: Baseline, now: Baseline, *, emptied: bool = True) -> bool:
    if gained_a_head(before, now) or now.tails > before.tails or now.chips > before.chips:
        return True
    # So little could be an older copy, pushed up the screen, so it counts only if there was none.
    none_before = not (before.short_heads or before.tails or before.cut_tail)
    if before.idle and none_before and now.cut_tail:
        return True
    # An older copy can scroll off as the new one arrives, and leave the counts level. An idle
    # agent draws nothing of its own, so then the copy has new neighbours or has started a turn.
    moved = _has_new_neighbours(before, now) or not now.idle
    # While the composer may still hold the message, one that only starts like it won't do.
    copies = now.short_heads if emptied else now.long_heads
    return before.idle and copies > 0 and now.history != before.history and moved


def gained_unwatched(before: Baseline, now: Baseline, *, collapsible: bool) -> bool:
    """As `gained_message`, after a time in which a person may have sent something similar."""
    if now.long_heads > before.long_heads or now.tails > before.tails:
        return True
    if collapsible and now.chips > before.chips:
        return True
    return before.idle and now.long_heads > 0 and _has_new_neighbours(before, now)


def _has_new_neighbours(before: Baseline, now: Baseline) -> bool:
    return now.neighbours not in (before.neighbours, before.neighbours_at_submit)


def may_have_scrolled_by(before: Baseline, now: Baseline) -> bool:
    """Whether so much is new that the message can have been submitted and left the screen."""
    known = set(before.rows)
    new = sum(row not in known for row in now.rows)
    return new >= _FEWEST_ROWS_OF_A_SCREENFUL and new * 2 > len(now.rows)


def is_queued(before: Baseline, now: Baseline) -> bool:
    if before.idle:
        return not now.idle and now.queue_marks > before.queue_marks
    return now.queue_marks > 0


@lru_cache(maxsize=_MOST_ROWS_REMEMBERED)
def _common_length(ours: str, shown: str) -> int:
    """Of the longest subsequence that both have."""
    lengths = [0] * (len(ours) + 1)
    for character in filter(ours.__contains__, shown):
        earlier = lengths.copy()
        for index, own in enumerate(ours):
            matched = earlier[index] + (own == character)
            lengths[index + 1] = max(matched, earlier[index + 1], lengths[index])
    return lengths[-1]


def _after(prefix: Pattern, row: str) -> str | None:
    found = prefix.match(row)
    return row[found.end() :] if found else None


def _around(bodies: Sequence[str], starts: Sequence[int]) -> Sequence[str]:
    if not starts:
        return ()
    # Above a lone copy there may be only a header, which changes by itself.
    first = max(starts[-1] - 2, starts[-2]) if len(starts) > 1 else starts[-1]
    return bodies[first : starts[-1] + 2]


def _count(pattern: Pattern | None, text: str) -> int:
    return len(pattern.compiled.findall(text)) if pattern else 0


def _checksum(rows: Sequence[str]) -> int:
    return zlib.crc32("\n".join(rows).encode(errors="replace"))
