"""`Pane.relaunch`, with its arguments checked and every refusal as a result."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from fm_deliver.api import aliases, starts
from fm_deliver.api.argv import words_of
from fm_deliver.api.launching import greet, start_seconds
from fm_deliver.api.pane import Pane
from fm_deliver.api.setup import Setup
from fm_deliver.control.launches import Request
from fm_deliver.control.relaunch import relaunch as replace_agent
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.delivery.message import clean
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import ms_since
from fm_deliver.model.result import Launched


def relaunch(
    setup: Setup,
    endpoint: Endpoint,
    *,
    resume: bool,
    successor: str | None,
    model: str | None,
    message: str | bytes | None,
    args: Sequence[str] | None,
    timeout: float | None,
) -> Launched:
    started = time.monotonic()
    try:
        seconds = start_seconds(setup, timeout)
        text = None if message is None else clean(message)
        words = None if args is None else tuple(words_of(args, with_program=False))
        request = Request(resume=resume, harness=successor, model=model, args=words)
        known_as = aliases.by_pane(setup.registry).get(endpoint.key, [])
        starts.check_relaunch(known_as, successor)
        endpoint.before_write()
        if text is not None:
            endpoint.check_takes_messages()
        result = replace_agent(endpoint, setup.journal, request, seconds, text)
    except Error as error:
        if error.reason is Reason.LOCKED:
            error.detail = "Another relaunch of that pane is under way."
        result = Launched(
            outcome="deferred" if error.outcome == "deferred" else "failed",
            reason=error.reason,
            target=endpoint.target,
            detail=f"{error.detail} Nothing was stopped or typed.",
        )
        return replace(result, elapsed_ms=ms_since(started))
    if endpoint.harness and result.activity != "gone":
        endpoint.harness = result.harness
    result = starts.announce(setup.registry, result, model, known_as)
    if endpoint.alias and starts.agent_runs(result):
        aliases.renew(setup.registry, endpoint)
    return replace(greet(Pane(setup, endpoint), result, text), elapsed_ms=ms_since(started))
