"""What became of a message."""

import re
import shlex
import time
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from fm_deliver.model.errors import Error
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

EVERYONE = "*"
"""The target of a receipt that is about the whole broadcast."""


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
    sender: str | None = None
    """Who wrote it, if they said so with `--from`."""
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

    def __bool__(self) -> bool:
        return self.ok


def ms_since(started: float) -> int:
    """An `elapsed_ms`, for a start by `time.monotonic`."""
    return round((time.monotonic() - started) * 1000)


def gravest(exit_codes: Iterable[int]) -> int:
    """The one exit code for several results."""
    seen = set(exit_codes)
    return next((code for code in (3, 1, 4) if code in seen), 0)


def receipt_for(
    error: Error, id: str, target: str, started: float, host: str | None = None
) -> Receipt:
    """For a message that an error has stopped."""
    advice = "Nothing was sent."
    if error.outcome == "unconfirmed":
        where = "" if host is None else f"--host {shlex.quote(host)} "
        resolve = f"fm-deliver resolve {where}{as_argument(id)}"
        advice = f"Text may have been typed: don't resend it, run `{resolve}`."
    elif error.outcome == "deferred" and host is not None:
        advice = "Nothing was typed this time. Keep the same id when you try again."
    return Receipt(
        id=id,
        outcome=error.outcome,
        reason=error.reason,
        target=target,
        host=host,
        elapsed_ms=ms_since(started),
        detail=with_target(f"{error.detail} {advice}", target, host),
        time=time.time(),
    )


def with_target(detail: str, target: str | None, host: str | None = None) -> str:
    """Fill in the commands that `detail` advises, such as `fm-deliver peek TARGET`."""
    if not target or " TARGET" not in detail:
        return detail
    words = shlex.join([target] if host is None else [target, "--host", host])
    return re.sub(r"(`fm-deliver[ a-z-]+ )TARGET\b", lambda at: at[1] + words, detail)


def as_argument(id: str) -> str:
    """For the end of a command that we advise."""
    return shlex.join(["--", id] if id.startswith("-") else [id])
