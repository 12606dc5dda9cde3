"""Each pane's stored messages, and whether they can go in without a person."""

from typing import Literal, NamedTuple

from fm_deliver.api.setup import Setup
from fm_deliver.delivery.presence import is_watched
from fm_deliver.model.errors import JournalError
from fm_deliver.model.reading import Reading

HeldUp = Literal["unconfirmed", "failed", "no_watch", "in_the_way"]

_BY_PANE = """SELECT pane, count(*),
    max(state != 'waiting' AND outcome = 'unconfirmed'), max(state != 'waiting')
    FROM outbox JOIN messages USING (id) GROUP BY pane"""


class Backlog(NamedTuple):
    messages: int
    trouble: HeldUp | None
    """What is wrong, whatever the pane shows."""

    def held_up(self, reading: Reading) -> HeldUp | None:
        """A turn ends by itself. A draft or a dialog does not."""
        return self.trouble or (None if reading.composer == "empty" else "in_the_way")


def backlogs(setup: Setup) -> dict[str, Backlog]:
    """By `Endpoint.key`. Empty if the journal can't be read."""
    try:
        rows = setup.journal.database.query(_BY_PANE)
    except JournalError:
        return {}
    unserved: HeldUp | None = "no_watch" if rows and not is_watched(setup.state) else None
    return {
        pane: Backlog(count, "unconfirmed" if doubt else "failed" if out_of_line else unserved)
        for pane, count, doubt, out_of_line in rows
    }
