"""From what a user typed to exactly one pane. Only a whole name or address fits."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from fm_deliver import journal, places
from fm_deliver.model.errors import BackendError, Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target, parse_target
from fm_deliver.places import aliases
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.setup import Setup
from fm_deliver.plugin.calls import Call
from fm_deliver.plugin.registry import Registry

NAME = re.compile(r"[^\W\d_][\w.-]{0,63}")
"""Only a word of this form is looked up in the journal."""
Answer = TypeVar("Answer")
NOT_RUNNING = (Reason.NO_SERVER, Reason.BACKEND_MISSING)


def pane_for(setup: Setup, text: str, found: aliases.Found | None, harness: str | None) -> Endpoint:
    """`found` is what a plugin knows by that word."""
    target = parse_target(text, setup.registry.backends)
    if found:
        return _by_alias(setup, text, found, harness)
    if NAME.fullmatch(text) and (named := _by_name(setup, target, harness)):
        return named
    return _by_address(setup, target, harness)


def _by_alias(setup: Setup, word: str, found: aliases.Found, harness: str | None) -> Endpoint:
    """A bare address is not a second meaning: an alias is often its own pane's title too."""
    endpoint = aliases.pane_of(setup, found, harness)
    if NAME.fullmatch(word):
        launch = journal.launches.latest_named(setup.journal, word)
        if (
            launch
            and launch.pane != endpoint.key
            and (other := places.names.pane_of(setup, launch))
        ):
            raise InputError(
                Reason.AMBIGUOUS_TARGET,
                f"{word!r} is the name of two panes. Use {endpoint.target} or {other.target}.",
            )
    return endpoint


def _by_name(setup: Setup, target: Target, harness: str | None) -> Endpoint | None:

    name = target.address
    launch = journal.launches.latest_named(setup.journal, name)
    if launch is None:
        return None
    named = places.names.pane_of(setup, launch, harness)
    try:
        other = _by_address(setup, target, harness)
    except Error as error:
        if error.reason is Reason.AMBIGUOUS_TARGET:
            raise
        other = None
    if named and other and other.key != named.key:
        raise InputError(
            Reason.AMBIGUOUS_TARGET,
            f"{name!r} is both an agent's name and a pane's. Use {named.target} or {other.target}.",
        )
    if found := named or other:
        return found
    raise name_is_stale(name)


def name_is_stale(name: str) -> Error:
    return InputError(
        Reason.NO_PANE,
        f"The pane of {name!r} has closed, or another agent runs there now. `fm-deliver list` "
        "shows them all.",
    )


def _by_address(setup: Setup, target: Target, harness: str | None) -> Endpoint:
    if name := target.backend or surrounding_backend(setup.registry):
        return _endpoint(setup, name, target, harness)
    return _search(setup, target, harness)


def surrounding_backend(registry: Registry) -> str | None:
    """The backend in one of whose panes this process runs."""
    around = [s for s in registry.backends.values() if any(m in os.environ for m in s.markers)]
    if len(around) > 1:
        return places.nesting.innermost(around).name
    return around[0].name if around else None


def _endpoint(setup: Setup, name: str, target: Target, harness: str | None) -> Endpoint:
    backend = setup.registry.backend(name, target.server)
    server = backend.server if target.server else None
    found = Target(backend=name, server=server, address=backend.find(target.address))
    return Endpoint(setup, found, backend, harness)


def _probe(
    setup: Setup, name: str, target: Target, harness: str | None
) -> tuple[Endpoint | None, Error | None]:
    endpoint = None
    try:
        endpoint = _endpoint(setup, name, target, harness)
        endpoint.backend.capture(endpoint.address)
    except Error as error:
        return endpoint, error
    return endpoint, None


def _search(setup: Setup, target: Target, harness: str | None) -> Endpoint:
    registry = setup.registry
    if harness:
        registry.harness(harness)
    names = [name for name, spec in registry.backends.items() if not spec.private]
    answers = ask_each(names, lambda name: _probe(setup, name, target, harness))
    found: list[Endpoint] = []
    errors: list[Error] = []
    for name, (endpoint, error) in answers.items():
        if error and error.reason is Reason.AMBIGUOUS_TARGET:
            raise error
        if error and (worth_reporting(registry, name, error) or endpoint):
            # A backend that recognised the address has the most telling error.
            errors.insert(0 if endpoint else len(errors), error)
        elif endpoint:
            found.append(endpoint)
    if len(found) > 1:
        meanings = ", ".join(endpoint.target for endpoint in found)
        raise InputError(
            Reason.AMBIGUOUS_TARGET,
            f"{target.address!r} matches several panes. Use one of: {meanings}.",
        )
    # A server that hangs may have the pane that was meant.
    if hung := [error for error in errors if error.reason is Reason.BACKEND_TIMEOUT]:
        raise hung[0]
    if found:
        return found[0]
    if errors:
        raise errors[0]
    raise BackendError(
        Reason.NO_SERVER,
        f"No multiplexer's default server is running, so there is no pane {target.address!r}. "
        "Start one, or name another as BACKEND@SERVER:ADDRESS. `fm-deliver list` shows the agents.",
    )


def ask_each(names: Iterable[str], question: Callable[[str], Answer]) -> dict[str, Answer]:
    calls = {name: Call(partial(question, name)) for name in names}
    return {name: call.result() for name, call in calls.items()}


def worth_reporting(registry: Registry, name: str, error: Error) -> bool:
    """Whether a running server failed. A broken plugin is only noted as skipped."""
    if error.reason is Reason.BAD_PLUGIN:
        registry.pass_over(name, error.detail)
        return False
    return error.reason not in NOT_RUNNING
