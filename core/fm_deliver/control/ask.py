"""A question and its reply. The turn lock keeps askers apart, and leaves the pane's lock free."""

import time
from contextlib import ExitStack, suppress

from msgspec.structs import asdict, replace

from fm_deliver.control.collect import Collector
from fm_deliver.control.follow import Follower
from fm_deliver.control.wait import LONGEST_PAUSE
from fm_deliver.delivery.calling_off import stop_if_called_off
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.delivery.journal import Entry, Journal
from fm_deliver.delivery.lock import lock
from fm_deliver.delivery.message import payload_for
from fm_deliver.delivery.polling import pause
from fm_deliver.delivery.progress import Terms
from fm_deliver.delivery.send import receipt_for, send
from fm_deliver.delivery.witness import Witness
from fm_deliver.model.config import AskConfig
from fm_deliver.model.errors import Error, NotNowError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, ms_since
from fm_deliver.model.result import Reply


def ask(
    endpoint: Endpoint,
    journal: Journal,
    text: str,
    limits: AskConfig,
    terms: Terms,
    *,
    id: str,
    asked: str,
) -> Reply:
    """`text` is clean, and `terms` are for the send. Raises only before anything is written."""
    started = time.monotonic()
    deadline = started + limits.wait
    state = journal.database.state
    entry = journal.claim(
        id, text, pane=endpoint.key, target=endpoint.target, asked=asked, command=False
    )
    id = entry.receipt.id
    witness = Witness(endpoint.registry, state, id, keep=True)
    receipt = replace(entry.receipt, replayed=True)
    with ExitStack() as held:
        if not receipt.ok:
            try:
                turn = f"the turn of {endpoint.key}"
                held.enter_context(lock(state, turn, deadline, may_call_off=True))
                if journal.get(id).receipt.outcome in ("failed", "deferred"):
                    _await_idle(endpoint, journal, text, deadline, limits.dialog)
                left = min(max(deadline - time.monotonic(), 0), terms.wait)
                terms = replace(terms, wait=left, when_busy="wait")
                receipt = send(endpoint, journal, text, terms, id=id, asked=asked, witness=witness)
            except Error as error:
                refusal = receipt_for(error, id, endpoint.target, started)
                receipt = journal.turn_away(replace(refusal, time=entry.receipt.time))
        if not receipt.ok:
            return without_reply(receipt)
        with suppress(Error):  # The message is in, so nothing may be raised from here on.
            entry = journal.get(id)
        entry = replace(entry, receipt=receipt)
        return collect(endpoint, journal, entry, text, witness, limits, started)


def collect(
    endpoint: Endpoint | None,
    journal: Journal,
    entry: Entry,
    text: str,
    witness: Witness,
    limits: AskConfig,
    started: float,
) -> Reply:
    asked = without_reply(entry.receipt)
    if asked.outcome == "stored":
        detail = f"{asked.detail} Once it has gone in, this `ask` with its --id collects the reply."
        return replace(asked, outcome="deferred", detail=detail)
    try:
        reply, source = Collector(endpoint, journal, entry, text, witness).run(limits)
        detail = f"The reply was read from the agent's {source}."
        ended = replace(
            asked,
            outcome="delivered",
            reason=Reason.REPLIED,
            detail=detail,
            reply=reply,
            source=source,
        )
    except Error as error:
        detail = f"The message went in. {error.detail}"
        ended = replace(asked, outcome="unconfirmed", reason=error.reason, detail=detail)
    return replace(ended, elapsed_ms=ms_since(started))


def without_reply(receipt: Receipt) -> Reply:
    return Reply(**asdict(receipt))


def _await_idle(
    endpoint: Endpoint, journal: Journal, text: str, deadline: float, dialog: float
) -> None:
    """Returns at once if the agent has gone, which the send then reports."""
    started = time.monotonic()
    follower = Follower(endpoint, journal)
    follower.look()
    if name := follower.reading.harness:
        payload_for(text, endpoint.registry.harness(name), command=False)  # Refuse it early.
    while not follower.is_idle() and follower.reading.activity != "gone":
        reading, late = follower.reading, time.monotonic() >= deadline
        if reading.activity == "blocked" and (late or follower.has_stood(dialog)):
            raise NotNowError(Reason.DIALOG, "A dialog is open. Answer it, then try again.")
        if late and (reading.activity == "unknown" or reading.reason is Reason.OTHER_CONVERSATION):
            return
        if late:
            raise NotNowError(Reason.BUSY, "The agent is in a turn. Try again, or raise --wait.")
        if reading.reason is Reason.NO_AGENT:
            return
        stop_if_called_off()
        pause(started, LONGEST_PAUSE)
        follower.look()
