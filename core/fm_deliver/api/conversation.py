"""`ask` and `wait`, with the caller's limits checked and every refusal as a result."""

import time
from contextlib import suppress
from typing import TypeVar, get_args

import msgspec
from msgspec.structs import replace

from fm_deliver.api.pane import far_pane
from fm_deliver.api.setup import Setup
from fm_deliver.api.targets import locate
from fm_deliver.api.terms import terms_from
from fm_deliver.control import ask as asking
from fm_deliver.control import wait as waiting
from fm_deliver.delivery.endpoint import AgentRun, Endpoint
from fm_deliver.delivery.journal import digest_of, new_id
from fm_deliver.delivery.message import clean
from fm_deliver.delivery.send import receipt_for
from fm_deliver.delivery.witness import Witness
from fm_deliver.model.config import AskConfig, WaitConfig
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reading import Until
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import Reply, Result

_Limits = TypeVar("_Limits", AskConfig, WaitConfig)


def wait(
    setup: Setup,
    endpoint: Endpoint,
    until: Until,
    *,
    timeout: float | None = None,
    spent: float = 0,
) -> Result:
    try:
        if until not in get_args(Until):
            raise InputError(Reason.BAD_ARGUMENT, "Wait until idle, busy, blocked or gone.")
        limits = _limits(setup.config.wait, timeout=timeout)
        return waiting.wait(endpoint, setup.journal, until, limits, spent)
    except Error as error:
        return Result(
            outcome="deferred" if error.outcome == "deferred" else "failed",
            reason=error.reason,
            target=endpoint.target,
            detail=error.detail,
        )


def ask(
    setup: Setup,
    endpoint: Endpoint,
    text: str | bytes,
    *,
    asked: str,
    wait: float | None = None,
    timeout: float | None = None,
    id: str | None = None,
    dialog: float | None = None,
) -> Reply:
    started = time.monotonic()
    id = new_id() if id is None else id
    try:
        endpoint.check_takes_messages()
        limits = _limits(setup.config.ask, wait=wait, timeout=timeout, dialog=dialog)
        if wait is None:
            limits = replace(limits, wait=min(limits.wait, limits.timeout))
        terms = terms_from(setup.config.send, wait=wait)
        return asking.ask(endpoint, setup.journal, clean(text), limits, terms, id=id, asked=asked)
    except Error as error:
        return asking.without_reply(receipt_for(error, id, endpoint.target, started))


def ask_target(
    setup: Setup,
    target: str,
    text: str | bytes,
    *,
    harness: str | None,
    wait: float | None,
    timeout: float | None,
    id: str,
    dialog: float | None = None,
) -> Reply:
    """As `ask`. If the pane has gone, the reply to an earlier ask may still be in the log."""
    started = time.monotonic()
    try:
        if far := far_pane(setup, target, harness):
            return far.ask(text, wait=wait, timeout=timeout, id=id, dialog=dialog)
        endpoint = locate(setup, target, harness)
    except Error as error:
        with suppress(Error):
            named = (e for e in setup.journal.under(id) if e.was_sent_to(target))
            entry = next(named, None) or setup.journal.get(id)
            message = clean(text)
            same = entry.was_sent_to(target) and entry.digest == digest_of(message)
            entry = replace(entry, receipt=replace(entry.receipt, replayed=True))
            if same and entry.receipt.ok:
                witness = Witness(setup.registry, setup.state, entry.receipt.id, keep=True)
                limits = setup.config.ask
                got = asking.collect(None, setup.journal, entry, message, witness, limits, started)
                if got.reason is Reason.AGENT_GONE and _may_run(entry.occupant, error):
                    detail = f"The message went in. {error.detail} Then collect it with this --id."
                    return replace(got, reason=error.reason, detail=detail)
                return got
            if same and entry.receipt.outcome == "unconfirmed":
                return asking.without_reply(entry.receipt)
        return asking.without_reply(receipt_for(error, id, target, started))
    return ask(
        setup, endpoint, text, asked=target, wait=wait, timeout=timeout, id=id, dialog=dialog
    )


def _may_run(run: AgentRun, error: Error) -> bool:
    """A pane that can't be reached has not gone, and asking anew would ask twice."""
    return run.lives() if run.pid else error.reason is not Reason.NO_PANE


def _limits(defaults: _Limits, **given: float | None) -> _Limits:
    values = msgspec.structs.asdict(defaults) | {k: v for k, v in given.items() if v is not None}
    try:
        return msgspec.convert(values, type(defaults))
    except msgspec.ValidationError as error:
        names = " and ".join(name for name, value in given.items() if value is not None)
        detail = f"Give {names} in seconds, from 0 up to a year."
        raise InputError(Reason.BAD_ARGUMENT, detail) from error
