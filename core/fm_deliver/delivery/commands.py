"""What became of text that was sent as a command. No I/O."""

from itertools import pairwise

from fm_deliver.delivery import proof
from fm_deliver.delivery.message import command_name, is_listed
from fm_deliver.delivery.transitions import Sight
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason


class Command:
    def __init__(self, text: str, harness: Harness) -> None:
        self._harness = harness
        self._name = command_name(text, harness)
        self._listed = is_listed(text, harness)

    def is_rejected(self, reading: Reading, before: proof.Baseline, now: proof.Baseline) -> bool:
        if now.rejections > before.rejections:
            return True
        # An older rejection can scroll off as this one arrives, and leave the count level.
        known = set(pairwise(before.rows))
        placed = zip(_rows(reading)[1:], pairwise(now.rows), strict=True)
        return any(self._rejects(row) and place not in known for row, place in placed)

    def sight(
        self, reading: Reading, held: Sight, before: proof.Baseline, now: proof.Baseline
    ) -> Sight | None:
        """For a command that has left the composer, and is not rejected so far."""
        if held is Sight.GONE or reading.reason in (Reason.DIALOG, Reason.OTHER_CONVERSATION):
            return Sight.PROVEN
        covered = reading.reason in (Reason.NO_COMPOSER, Reason.BUSY)
        if not (covered or reading.composer == "empty"):
            return None
        if not self._may_be_unknown:
            reacted = Sight.PROVEN if now.history != before.history else None
            return Sight.TAKEN_OVER if covered else reacted
        # An agent that drops a command may first show it as sent, under its busy mark.
        settled = now.idle or self._harness.commands.unknown == "message"
        wiped = self._listed and len(now.rows) < len(before.rows) - 1
        if settled and not covered and (wiped or self._is_shown(reading, before, now)):
            return Sight.PROVEN
        # The screen can change, or go blank, before it says what became of an unknown command.
        rows, known = _rows(reading), set(before.rows)
        new = (row for row, checksum in zip(rows, now.rows, strict=True) if checksum not in known)
        answered = self._listed or any(map(str.isalnum, "".join(new)))
        return Sight.TAKEN_OVER if answered and not any(map(self._rejects, rows)) else None

    def may_be_a_message(
        self, reading: Reading, before: proof.Baseline, now: proof.Baseline
    ) -> bool:
        """Whether the conversation shows it just as it would show a message."""
        if not (self._may_be_unknown and self._is_shown(reading, before, now)):
            return False
        return self._harness.commands.unknown == "message" or "/" in (self._name or "")

    @property
    def _may_be_unknown(self) -> bool:
        """And so have left the composer without running."""
        unknown = self._harness.commands.unknown
        if self._name is None or unknown == "stays":
            return False
        return unknown == "dropped" or not self._listed

    def _is_shown(self, reading: Reading, before: proof.Baseline, now: proof.Baseline) -> bool:
        sent = self._harness.proof.sent
        rows = (row[found.end() :] for row in _rows(reading) if (found := sent.match(row)))
        start = f"/{self._name}"[:12]
        literal = any(row.lstrip().casefold().startswith(start) for row in rows)
        return literal and proof.gained_message(before, now)

    def _rejects(self, row: str) -> bool:
        rejected = self._harness.proof.rejected
        words = (word.strip("'\".,") for word in row.casefold().split())
        return bool(rejected and rejected.search(row)) and f"/{self._name}" in words


def _rows(reading: Reading) -> list[str]:
    """Those that `Baseline.rows` has checksums of."""
    return [row for row in reading.layout.history if row.strip()]
