"""Tasks for an agent to work through, one turn each. They share a store with durable messages."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count, groupby
from typing import Any

from fm_deliver import remote
from fm_deliver.api.pane import Pane, hand_over
from fm_deliver.journal import launches, queues
from fm_deliver.journal.messages import Entry
from fm_deliver.journal.outbox import Outbox, Stored
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import PANE_GONE, Reason
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.result import QueueItem, Result
from fm_deliver.places.find import Far, find
from fm_deliver.places.setup import Setup
from fm_deliver.sending.addressee import Here, seek


def queue_add(
    target: str,
    text: str | bytes,
    *,
    id: str | None = None,
    ttl: float | None = None,
    sender: str | None = None,
    first: bool = False,
    past_draft: bool = False,
    harness: str | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> Receipt:
    """Add a task to an agent's queue, and start a `watch` if none is running.

    The task gets a turn of its own. It goes at the back, or with `first` at the front. If the agent
    is idle and its queue is empty, the task is sent at once. `id`, `ttl`, `sender` and `past_draft`
    are as for `Pane.send`.
    """
    task: dict[str, Any] = {"task": True, "durable": True, "when_busy": "wait", "first": first}
    task["past_draft"] = past_draft
    where: dict[str, Any] = {"harness": harness, "host": host, "setup": setup}
    return hand_over(Receipt, target, text, id=id, ttl=ttl, sender=sender, **task, **where)


def queue_list(
    target: str | None = None, *, host: str | None = None, setup: Setup | None = None
) -> list[QueueItem]:
    """List the stored tasks and messages of one agent or of all, in queue order."""
    setup, pane = setup or Setup(), None
    if target is not None and host is None:
        try:
            place = find(setup, target)
        except Error as error:
            if (pane := _closed_pane(setup, target, error)) is None:
                raise
        else:
            if isinstance(place, Far):
                host, target = place.host, place.target
            else:
                pane = place.key
    if host is not None:
        return remote.host.Host(host, setup).call("queue_list", list[QueueItem], target=target)
    stored = Outbox(setup.journal).with_entries(pane)
    lines = groupby(stored, key=lambda each: each[1].pane)
    return [item for key, line in lines for item in _items(setup, key, list(line))]


def queue_move(
    id: str, position: int, *, host: str | None = None, setup: Setup | None = None
) -> int:
    """Give a waiting task or message another position in its queue. The first is 1.

    Returns its new position, which is the last if the queue is shorter.
    """
    if type(position) is not int or position < 1:
        raise InputError(Reason.BAD_ARGUMENT, "Give the position as a whole number, from 1.")
    if host is not None:
        return remote.host.Host(host, setup).call("queue_move", int, id=id, position=position)
    return Outbox((setup or Setup()).journal).move(id, position)


def queue_pause(target: str, *, host: str | None = None, setup: Setup | None = None) -> Result:
    """Pause an agent's queue. This is `attach` and `Pane.queue_pause` in one call."""
    return Pane(find(setup or Setup(), target, None, host)).queue_pause()


def queue_resume(target: str, *, host: str | None = None, setup: Setup | None = None) -> Result:
    """Continue an agent's queue. This is `attach` and `Pane.queue_resume` in one call."""
    return Pane(find(setup or Setup(), target, None, host)).queue_resume()


def _closed_pane(setup: Setup, word: str, error: Error) -> str | None:
    """Its tasks still have their texts."""
    if error.reason not in PANE_GONE:
        return None
    entries = (entry for _, entry in Outbox(setup.journal).with_entries(None))
    return next((entry.pane for entry in entries if entry.was_sent_to(word)), None)


def _items(setup: Setup, pane: str, line: list[tuple[Stored, Entry]]) -> Iterator[QueueItem]:
    hold, positions = queues.get(setup.journal, pane).hold, count(1)
    name = launches.name_in(setup.journal, pane, line[-1][0].addressee.run)
    for stored, entry in line:
        receipt, waits_for = entry.receipt, entry.receipt.reason
        state: Any = receipt.outcome
        position = next(positions) if stored.state == "waiting" else None
        if stored.state == "running":
            state, waits_for = ("held", hold.reason) if hold else ("running", Reason.BUSY)
        elif state == "stored":
            state, waits_for = "waiting", Reason.BEHIND_STORED
            if position == 1:
                waits_for = _first_waits_for(setup, stored, entry)
        elif stored.state == "reported" and state != "unconfirmed":
            state = "failed"
        held = hold if hold and waits_for is hold.reason else None
        yield QueueItem(
            id=stored.id,
            target=receipt.target,
            name=name,
            task=stored.task,
            state=state,
            position=position,
            text=entry.text or "",
            waits_for=waits_for,
            cause=held.cause if held else None,
            retry_at=held.retry_at if held and held.cause else None,
            time=receipt.time,
            expires=stored.expires,
        )


def _first_waits_for(setup: Setup, stored: Stored, entry: Entry) -> Reason:
    """A pause shows before any watch has met it."""
    if paused := queues.pause_of(setup.journal, entry.pane):
        with suppress(Error):
            found = seek(setup, entry, stored)
            if isinstance(found, Here) and found.look.capture.identity == paused:
                return Reason.PAUSED
    return entry.receipt.reason
