"""`answer`, `interrupt` and `exit`, with the caller's arguments checked."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from fm_deliver.api.setup import Setup
from fm_deliver.api.terms import terms_from
from fm_deliver.control.grip import NOTHING_PRESSED
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import Interruption, Result

R = TypeVar("R", bound=Result)


def answer(setup: Setup, endpoint: Endpoint, choice: str, *, timeout: float | None) -> Result:
    from fm_deliver.control.answer import answer

    if not isinstance(choice, str):
        return _refused(Result, endpoint, "Give the choice as its label, in a string.")
    return _within(setup, endpoint, timeout, Result, partial(answer, choice=choice))


def interrupt(setup: Setup, endpoint: Endpoint, *, timeout: float | None) -> Interruption:
    from fm_deliver.control.interrupt import interrupt

    return _within(setup, endpoint, timeout, Interruption, interrupt)


def exit(setup: Setup, endpoint: Endpoint, *, timeout: float | None) -> Result:
    from fm_deliver.control.exit import exit_agent

    return _within(setup, endpoint, timeout, Result, exit_agent)


def time_limit(setup: Setup, timeout: float | None) -> float:
    try:
        return terms_from(setup.config.send, timeout=timeout).timeout
    except InputError as error:
        raise InputError(
            error.reason, "Give a timeout in seconds, over 0 and up to a year."
        ) from error


def _within(
    setup: Setup, endpoint: Endpoint, timeout: float | None, kind: type[R], verb: Callable[..., R]
) -> R:
    try:
        seconds = time_limit(setup, timeout)
    except InputError as error:
        return _refused(kind, endpoint, error.detail)
    return verb(endpoint, setup.journal, timeout=seconds)


def _refused(kind: type[R], endpoint: Endpoint, why: str) -> R:
    detail = f"{why} {NOTHING_PRESSED}"
    return kind(outcome="failed", reason=Reason.BAD_ARGUMENT, target=endpoint.target, detail=detail)
