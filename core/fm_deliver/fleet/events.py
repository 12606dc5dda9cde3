"""Reading and acknowledging what `watch` recorded. Reading removes nothing."""

import math
import threading
import time
from collections.abc import Iterable, Iterator

from fm_deliver.api.receipts import Moment
from fm_deliver.fleet.event_filter import event_filter
from fm_deliver.journal import events as kept
from fm_deliver.model.config import MAX_SECONDS
from fm_deliver.model.errors import InputError
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import sleep

DEFAULT_CONSUMER = "default"
_LONGEST_NAME = 200
_LOOK_EVERY_SECONDS = 0.1


def events(
    consumer: str = DEFAULT_CONSUMER,
    *,
    block: bool = False,
    timeout: float | None = None,
    kind: str | Iterable[str] | None = None,
    target: str | None = None,
    since: "Moment | None" = None,
    setup: Setup | None = None,
) -> list[Event]:
    """List the events that `consumer` has not acknowledged, oldest first.

    A new consumer gets every event that is kept. With `block`, it waits until there is one, and
    returns an empty list if `timeout` seconds pass first. `kind` is one kind or several, and may be
    `needs_person`. `target` and `since` are as for `log`.
    """
    _check_consumer(consumer)
    check_timeout(timeout, block=block)
    setup, seen = setup or Setup(), 0
    fits = event_filter(setup, kind, target, since)
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while True:
        news = kept.unacknowledged(setup.journal.database, consumer, after=seen)
        found, seen = list(filter(fits, news)), news[-1].seq if news else seen
        left = deadline - time.monotonic()
        if found or not block or left <= 0:
            return found
        sleep(min(left, _LOOK_EVERY_SECONDS))


def follow_events(
    consumer: str = DEFAULT_CONSUMER,
    *,
    stop: threading.Event | None = None,
    kind: str | Iterable[str] | None = None,
    target: str | None = None,
    since: "Moment | None" = None,
    setup: Setup | None = None,
) -> Iterator[Event]:
    """Yield the unacknowledged events, and then each new one until `stop` is set."""
    _check_consumer(consumer)
    setup, stop = setup or Setup(), stop or threading.Event()
    fits, given = event_filter(setup, kind, target, since), 0
    while True:
        for event in kept.unacknowledged(setup.journal.database, consumer, after=given):
            given = event.seq
            if fits(event):
                yield event
        if stop.wait(_LOOK_EVERY_SECONDS):
            return


def acknowledge(seq: int, consumer: str = DEFAULT_CONSUMER, *, setup: Setup | None = None) -> int:
    """Mark the events up to and including `seq` as handled. Returns the highest `seq` marked."""
    _check_consumer(consumer)
    if type(seq) is not int:
        raise InputError(Reason.BAD_ARGUMENT, "Give an event's `seq`, which is a whole number.")
    return kept.acknowledge((setup or Setup()).journal.database, consumer, seq)


def check_timeout(timeout: float | None, *, block: bool) -> None:
    if timeout is not None and not (block and 0 <= timeout <= MAX_SECONDS):
        raise InputError(
            Reason.BAD_ARGUMENT, "A timeout goes with block, and is 0 seconds to a year."
        )


def _check_consumer(name: str) -> None:
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise InputError(
            Reason.BAD_ARGUMENT, f"A consumer's name is 1 to {_LONGEST_NAME} printable characters."
        )
