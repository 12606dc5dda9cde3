"""What became of a message."""

import time
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from fm_deliver.model.reasons import Reason

Outcome = Literal["delivered", "queued", "stored", "failed", "unconfirmed", "deferred"]
WhenBusy = Literal["auto", "wait", "refuse", "force"]

EXIT_CODES: dict[Outcome, int] = {
    "delivered": 0,
    "queued": 0,
    "stored": 0,
    "failed": 1,
    "unconfirmed": 3,
    "deferred": 4,
}


class Receipt(Struct, frozen=True, kw_only=True):
    """Never holds the message's text."""

    id: str
    outcome: Outcome
    reason: Reason
    target: str
    host: str | None = None
    """Where `target` is, if not on this machine."""
    harness: str | None = None
    elapsed_ms: int = 0
    detail: str = ""
    """For people: what happened, whether anything was typed, and what to do next."""
    time: float = 0.0
    """When the message was first handed over, in seconds since the epoch."""
    replayed: bool = False
    """This is the receipt of an earlier send with the same id; nothing was typed now."""
    altered: bool = False
    """The agent is known to have got other text, white space aside. `detail` says how."""

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.outcome]

    @property
    def ok(self) -> bool:
        return self.exit_code == 0


def ms_since(started: float) -> int:
    """An `elapsed_ms`, for a start by `time.monotonic`."""
    return round((time.monotonic() - started) * 1000)


def gravest(exit_codes: Iterable[int]) -> int:
    """The one exit code for several results."""
    seen = set(exit_codes)
    return next((code for code in (3, 1, 4) if code in seen), 0)
