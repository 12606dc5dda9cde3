"""From what a user typed to exactly one pane. There is no closest match."""

import os

from fm_deliver.api.backends import ask_each, worth_reporting
from fm_deliver.api.setup import Setup
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.model.errors import BackendError, Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target, parse_target
from fm_deliver.plugin.registry import Registry


def locate(setup: Setup, text: str, harness: str | None = None) -> Endpoint:
    registry = setup.registry
    target = parse_target(text, registry.backends)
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
