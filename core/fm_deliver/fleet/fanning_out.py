"""A send for each pane, side by side, with a true receipt for each however it ends."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from fm_deliver.api.messages import SendOptions, recorded_receipt
from fm_deliver.api.pane import Pane
from fm_deliver.api.setup import Setup
from fm_deliver.delivery.polling import pause
from fm_deliver.delivery.send import receipt_for
from fm_deliver.fleet.audience import Member
from fm_deliver.fleet.pacing import Pace, PacedEndpoint
from fm_deliver.model.errors import BackendError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt

# After Ctrl-C, a send that has typed nothing gets this long to say so itself.
_PARTING_SECONDS = 1
# Standing in line could use up a shorter wait, so that one begins with the send's first turn.
_SHORT_WAIT_SECONDS = 5


class _Send(threading.Thread):
    def __init__(
        self, setup: Setup, member: Member, pace: Pace, text: str, id: str, options: SendOptions
    ) -> None:
        super().__init__(daemon=True)
        self._setup, self._asked, self._text, self._id = setup, member.asked, text, id
        self._endpoint, self._options = PacedEndpoint(member.endpoint, pace), options
        self._since = time.monotonic()
        self._receipt: Receipt | None = None
        self.ended = False

    def run(self) -> None:
        try:
            wait = self._options.get("wait")
            if (self._setup.config.send.wait if wait is None else wait) < _SHORT_WAIT_SECONDS:
                self._endpoint.await_turn()
            pane = Pane(self._setup, self._endpoint, asked=self._asked)
            self._receipt = pane.send(self._text, id=self._id, **self._options)
        finally:
            self._endpoint.rest()
            self.ended = True

    def is_under_way(self) -> bool:
        """Whether it may still type or store something that its receipt would not tell."""
        if self.ended or self.ident is None:
            return False
        if self._options.get("durable"):
            recorded = self._recorded()
            return not (recorded and recorded.ok)
        return self._endpoint.has_typed

    def receipt(self) -> Receipt:
        if self._receipt:
            return self._receipt
        in_doubt = self.is_under_way()
        recorded = self._recorded()
        if recorded and (recorded.ok or recorded.outcome == "unconfirmed"):
            return recorded
        stop = BackendError(Reason.INTERRUPTED, "Interrupted.", maybe_written=in_doubt)
        return receipt_for(stop, self._id, self._endpoint.target, self._since)

    def _recorded(self) -> Receipt | None:
        return recorded_receipt(self._setup, self._id, self._endpoint.key, self._text)


def fan_out(
    setup: Setup,
    members: Mapping[str, Member],
    text: str,
    options: SendOptions,
    progress: Callable[[int, int], None],
) -> tuple[list[Receipt], bool]:
    """`members` is by message id. Gives the receipts, and whether Ctrl-C was pressed."""
    pace = Pace()
    sends = [_Send(setup, member, pace, text, id, options) for id, member in members.items()]
    started = time.monotonic()
    interrupted = False
    try:
        for send in sends:
            send.start()
        shown = None
        while shown != len(sends):
            if (ended := sum(send.ended for send in sends)) == shown:
                pause(started, longest=0.02)
            else:
                progress(shown := ended, len(sends))
    except KeyboardInterrupt:
        interrupted = True
    finally:
        pace.call_off()
        with suppress(KeyboardInterrupt):
            _let_finish(sends)
    return [send.receipt() for send in sends], interrupted


def _let_finish(sends: list[_Send]) -> None:
    """Text that was pasted is better submitted than left in a composer."""
    since = time.monotonic()
    while not all(send.ended for send in sends):
        parted = time.monotonic() - since > _PARTING_SECONDS
        if parted and not any(send.is_under_way() for send in sends):
            return
        pause(since)
