"""Every agent pane of every multiplexer that is running."""

from collections.abc import Iterator

from fm_deliver.api.pane import Pane
from fm_deliver.api.setup import Setup
from fm_deliver.api.targets import NOT_RUNNING
from fm_deliver.composer.identify import identify
from fm_deliver.delivery.endpoint import Endpoint, Look
from fm_deliver.model.errors import BackendError, Error, PluginError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target


def panes(*, setup: Setup | None = None) -> list[Pane]:
    """Every pane that has a live agent. A multiplexer that can't be read is passed over."""
    setup = setup or Setup()
    return [Pane(setup, endpoint) for endpoint, _ in survey(setup)[0]]


def survey(setup: Setup) -> tuple[list[tuple[Endpoint, Look]], dict[str, Error]]:
    """The agents, and the error of each backend that runs but can't be read."""
    agents: list[tuple[Endpoint, Look]] = []
    errors: dict[str, Error] = {}
    for name in setup.registry.backends:
        try:
            agents += _agents_of(setup, name)
        except (BackendError, PluginError) as error:
            if error.reason not in NOT_RUNNING:
                errors[name] = error
    return agents, errors


def _agents_of(setup: Setup, name: str) -> Iterator[tuple[Endpoint, Look]]:
    backend = setup.registry.backend(name)
    for pane in backend.panes():
        if identify(pane.foreground, setup.registry.harnesses).kind in ("shell", "program"):
            continue
        endpoint = Endpoint(setup.registry, Target(backend=name, address=pane.address), backend)
        try:
            look = endpoint.look()
        except BackendError as error:
            if error.reason is Reason.NO_PANE:
                continue
            raise
        if look.reading.harness and look.reading.activity != "gone":
            yield endpoint, look
