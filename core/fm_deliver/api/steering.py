"""`answer`, `interrupt` and `exit`. Only a time limit that makes no sense raises."""

from fm_deliver.api.setup import Setup
from fm_deliver.api.terms import terms_from
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.model.errors import InputError
from fm_deliver.model.result import Interruption, Result


def answer(setup: Setup, endpoint: Endpoint, choice: str, *, timeout: float | None) -> Result:
    from fm_deliver.control.answer import answer

    return answer(endpoint, setup.journal, choice, timeout=time_limit(setup, timeout))


def interrupt(setup: Setup, endpoint: Endpoint, *, timeout: float | None) -> Interruption:
    from fm_deliver.control.interrupt import interrupt

    return interrupt(endpoint, setup.journal, timeout=time_limit(setup, timeout))


def exit(setup: Setup, endpoint: Endpoint, *, timeout: float | None) -> Result:
    from fm_deliver.control.exit import exit_agent

    return exit_agent(endpoint, setup.journal, timeout=time_limit(setup, timeout))


def time_limit(setup: Setup, timeout: float | None) -> float:
    try:
        return terms_from(setup.config.send, timeout=timeout).timeout
    except InputError as error:
        raise InputError(
            error.reason, "Give a timeout in seconds, over 0 and up to a year."
        ) from error
