"""Every agent pane of every multiplexer that is running."""

from collections.abc import Mapping

from msgspec import Struct

from fm_deliver.api.backends import ask_each, worth_reporting
from fm_deliver.api.hosts.wire import Fault
from fm_deliver.api.pane import Pane
from fm_deliver.api.setup import Setup
from fm_deliver.composer.identify import identify
from fm_deliver.control.names import launch_in
from fm_deliver.delivery.endpoint import Endpoint, Look
from fm_deliver.model.errors import Error, JournalError
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target
from fm_deliver.plugin.registry import Registry

Agents = list[tuple[Endpoint, Look]]


class Row(Struct, frozen=True):
    reading: Reading
    name: str | None


class Unreadable(Struct, frozen=True):
    backend: str
    fault: Fault


class Listing(Struct, frozen=True):
    """One machine's agents."""

    rows: list[Row]
    unreadable: list[Unreadable]


def panes(*, host: str | None = None, setup: Setup | None = None) -> list[Pane]:
    """Every pane that has a live agent. A multiplexer that can't be read is passed over."""
    if host is not None:
        from fm_deliver.api.hosts.pane import RemotePane

        targets = [row.reading.target for row in listing(host=host, setup=setup).rows]
        return [RemotePane(host, target, setup=setup) for target in targets if target]
    setup = setup or Setup()
    return [Pane(setup, endpoint) for endpoint, _ in survey(setup)[0]]


def listing(*, host: str | None = None, setup: Setup | None = None) -> Listing:
    if host is not None:
        from fm_deliver.api.hosts.host import Host

        return Host(host, setup).call("list", Listing)
    setup = setup or Setup()
    agents, errors = survey(setup)
    return Listing(
        [Row(look.reading, name_of(setup, endpoint, look)) for endpoint, look in agents],
        [Unreadable(name, Fault.of(error)) for name, error in errors.items()],
    )


def survey(setup: Setup) -> tuple[Agents, dict[str, Error]]:
    """The agents, and the error of each backend that runs but can't be read."""
    registry = setup.registry
    harnesses = registry.harnesses
    answers = ask_each(registry.backends, lambda name: _agents_of(registry, name, harnesses))
    agents = [agent for found, _ in answers.values() for agent in found]
    errors = {name: error for name, (_, error) in answers.items() if error}
    return agents, {name: e for name, e in errors.items() if worth_reporting(registry, name, e)}


def name_of(setup: Setup, endpoint: Endpoint, look: Look) -> str | None:
    """The name that the agent was given at launch. Listing needs no working journal."""
    try:
        launch = launch_in(setup.journal, endpoint, look)
    except JournalError:
        return None
    return launch.name if launch else None


def _agents_of(
    registry: Registry, name: str, harnesses: Mapping[str, Harness]
) -> tuple[Agents, Error | None]:
    try:
        backend = registry.backend(name)
        listed = backend.panes()
    except Error as error:
        return [], error
    agents: Agents = []
    failure = None
    for pane in listed:
        if identify(pane.foreground, harnesses).kind in ("shell", "program"):
            continue
        endpoint = Endpoint(registry, Target(backend=name, address=pane.address), backend)
        try:
            look = endpoint.look()
        except Error as error:
            if error.reason in (Reason.BACKEND_TIMEOUT, Reason.BAD_PLUGIN):
                return agents, error  # Every further pane could take as long.
            if error.reason is not Reason.NO_PANE:
                failure = failure or error
            continue
        if look.reading.harness and look.reading.activity != "gone":
            agents.append((endpoint, look))
    return agents, failure
