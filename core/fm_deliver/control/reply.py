"""Picking the reply to one message out of a log or off a screen. No I/O."""

from collections.abc import Sequence
from textwrap import dedent

from fm_deliver.delivery.marks import Mark, fingerprint
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Reading
from fm_deliver.model.session_log import LogEvent


class Turn:
    """The events from one message up to the next."""

    def __init__(self, mark: Mark, place: str) -> None:
        self._mark, self._place = mark, place
        self._begun = False
        self._texts: list[str] = []
        self.end: LogEvent | None = None
        """An agent that tries again takes this back."""
        self.followed = False
        """A later message has entered the conversation."""

    def take(self, events: Sequence[LogEvent]) -> None:
        for event in events:
            if self.followed:
                return
            if not self._begun:
                self._begun = self._mark.fits(event, self._place)
            elif event.kind == "message":
                self.followed = True
            elif event.kind == "reply":
                self._texts.append(event.text)
                self.end = None
            elif self.end is None or event.kind not in ("finished", "refused"):
                self.end = event

    @property
    def reply(self) -> str:
        return "\n\n".join(text for text in self._texts if text.strip())


def reply_on_screen(reading: Reading, digest: str, harness: Harness) -> str | None:
    """All that is drawn below the message, if that shows whole and is the last one sent."""
    rows = reading.layout.history
    # Where only blanks set a sent message apart, a reply that quotes it would look the same.
    starts = [
        (index, found)
        for index, row in enumerate(rows)
        if (found := harness.proof.sent.match(row)) and found[0].strip() and row[found.end() :]
    ]
    if not starts:
        return None
    first, prefix = starts[-1]
    message = rows[first][prefix.end() :]
    for after in range(first + 1, len(rows)):
        if fingerprint(message) == digest:
            below = "\n".join(row.rstrip() for row in rows[after:])
            return dedent(below).strip("\n") or None
        message += rows[after]
    return None
