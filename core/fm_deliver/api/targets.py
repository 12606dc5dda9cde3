"""From what a user typed to exactly one pane. There is no closest match."""

import os
import re

from fm_deliver.api import aliases
from fm_deliver.api.backends import ask_each, worth_reporting
from fm_deliver.api.setup import Setup
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.model.errors import BackendError, Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target, parse_target
from fm_deliver.plugin.registry import Registry

NAME = re.compile(r"[^\W\d_][\w.-]{0,63}")
"""Only a word of this form is looked up in the journal."""


def locate(setup: Setup, text: str, harness: str | None = None) -> Endpoint:
    """The one place where a word becomes a pane."""
    target = parse_target(text, setup.registry.backends)
    if found := aliases.find(setup.registry, text):
        return _by_alias(setup, text, found, harness)
    if NAME.fullmatch(text) and (named := _by_name(setup, target, harness)):
        return named
    return _by_address(setup.registry, target, harness)


def _by_alias(setup: Setup, word: str, found: aliases.Found, harness: str | None) -> Endpoint:
    """A bare address is not a second meaning: an alias is often its own pane's title too."""
    endpoint = aliases.pane_of(setup.registry, found, harness)
    if NAME.fullmatch(word):
        from fm_deliver.control import launches, names

        launch = launches.latest_named(setup.journal, word)
        if (
            launch
            and launch.pane != endpoint.key
            and (other := names.pane_of(setup.registry, launch))
        ):
            raise InputError(
                Reason.AMBIGUOUS_TARGET,
                f"{word!r} is the name of two panes. Use {endpoint.target} or {other.target}.",
            )
    return endpoint


def _by_name(setup: Setup, target: Target, harness: str | None) -> Endpoint | None:
    from fm_deliver.control import launches, names

    name = target.address
    launch = launches.latest_named(setup.journal, name)
    if launch is None:
        return None
    named = names.pane_of(setup.registry, launch, harness)
    try:
        other = _by_address(setup.registry, target, harness)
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
    raise InputError(
        Reason.NO_PANE,
        f"The pane of {name!r} has gone, or holds another agent. `fm-deliver list` shows them all.",
    )


def _by_address(registry: Registry, target: Target, harness: str | None) -> Endpoint:
    if name := target.backend or surrounding_backend(registry):
        return _endpoint(registry, name, target, harness)
    return _search(registry, target, harness)


def surrounding_backend(registry: Registry) -> str | None:
    """The backend in one of whose panes this process runs."""
    around = [s for s in registry.backends.values() if any(m in os.environ for m in s.markers)]
    return max(around, key=lambda spec: spec.depth).name if around else None


def _endpoint(registry: Registry, name: str, target: Target, harness: str | None) -> Endpoint:
    backend = registry.backend(name, target.server)
    server = backend.server if target.server else None
    found = Target(backend=name, server=server, address=backend.find(target.address))
    return Endpoint(registry, found, backend, harness)


def _probe(
    registry: Registry, name: str, target: Target, harness: str | None
) -> tuple[Endpoint | None, Error | None]:
    endpoint = None
    try:
        endpoint = _endpoint(registry, name, target, harness)
        endpoint.backend.capture(endpoint.address)
    except Error as error:
        return endpoint, error
    return endpoint, None


def _search(registry: Registry, target: Target, harness: str | None) -> Endpoint:
    if harness:
        registry.harness(harness)
    names = [name for name, spec in registry.backends.items() if not spec.private]
    answers = ask_each(names, lambda name: _probe(registry, name, target, harness))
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
            f"{target.address!r} fits several panes. Use one of: {meanings}.",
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
        f"No multiplexer is running, so there is no pane {target.address!r}. "
        "Start one, or name its server as BACKEND@SERVER:ADDRESS.",
    )
