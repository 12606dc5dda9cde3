"""Messages to agents on another host, whose journal is the only one that knows of them."""

import os
import shlex
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

from fm_deliver.api.hosts.host import Host
from fm_deliver.model.errors import BackendError, Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, ms_since

if TYPE_CHECKING:
    from fm_deliver.api.moments import Moment
    from fm_deliver.api.setup import Setup

R = TypeVar("R", bound=Receipt)


class Message:
    """One send or ask. Whatever ends it, there is a receipt with its id."""

    def __init__(self, host: str, target: str, id: str | None, setup: "Setup | None" = None):
        self._host, self._target, self._setup = host, target, setup
        # As `journal.new_id`, which would make a send to a host load SQLite.
        self._id = os.urandom(6).hex() if id is None else id
        self._started, self._time = time.monotonic(), time.time()
        self._under_way, self._may_be_repeat = False, id is not None

    def deliver(self, operation: str, kind: type[R], text: str | bytes, **options: object) -> R:
        try:
            host = Host(self._host, self._setup)
            if (sender := options.pop("sender", None)) is not None:
                from fm_deliver.api.signature import signed

                command = bool(options.get("command"))
                text = signed(text, str(sender), self._setup, command=command, remote=True)
            self._under_way = True
            return host.call(
                operation, kind, target=self._target, text=text, id=self._id, **options
            )
        except Error as error:
            return self.ended_by(error, kind)

    def interrupted(self, kind: type[R]) -> R:
        detail = "Interrupted. A host finishes what it was asked." if self._under_way else ""
        stop = BackendError(
            Reason.INTERRUPTED, detail or "Interrupted.", maybe_written=self._under_way
        )
        return self.ended_by(stop, kind)

    def ended_by(self, error: Error, kind: type[R]) -> R:
        advice = "Nothing was typed."
        if error.outcome == "unconfirmed":
            words = ["--host", self._host, *["--"] * self._id.startswith("-"), self._id]
            advice = f"Run `fm-deliver resolve {shlex.join(words)}`."
        elif error.outcome == "deferred" and self._may_be_repeat:
            advice = "Nothing was typed this time. Keep the same id when you try again."
        return kind(
            id=self._id,
            outcome=error.outcome,
            reason=error.reason,
            target=self._target,
            host=self._host,
            elapsed_ms=ms_since(self._started),
            detail=f"{error.detail} {advice}",
            time=self._time,
        )


def resolve(host: str, id: str, setup: "Setup | None", **limits: float | None) -> Receipt:
    message = Message(host, "", id, setup)
    try:
        return Host(host, setup).call("resolve", Receipt, id=id, **limits)
    except Error as error:
        if error.outcome == "failed":
            raise
        # `deferred` would tell a script that the message never went in.
        return message.ended_by(
            BackendError(error.reason, error.detail, maybe_written=True), Receipt
        )


def log(
    host: str,
    setup: "Setup | None",
    outcome: str | Iterable[str] | None,
    since: "Moment | None",
    until: "Moment | None",
    **filters: object,
) -> list[Receipt]:
    """Times are read here, in the user's own zone."""
    from fm_deliver.api.moments import epoch_seconds

    return Host(host, setup).call(
        "log",
        list[Receipt],
        outcome=outcome if outcome is None or isinstance(outcome, str) else list(outcome),
        since=None if since is None else epoch_seconds(since),
        until=None if until is None else epoch_seconds(until),
        **filters,
    )
