"""An agent with no multiplexer, on a terminal that the calling process owns."""

import os
from collections.abc import Mapping, Sequence

from fm_deliver.api.argv import words_of
from fm_deliver.api.files import anchored
from fm_deliver.api.pane import Pane
from fm_deliver.api.setup import Setup
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target


def spawn(
    argv: Sequence[str | os.PathLike[str]],
    *,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    size: tuple[int, int] = (120, 40),
    harness: str | None = None,
    setup: Setup | None = None,
) -> Pane:
    """Start an agent on a terminal of this process's own, with `env` added to its environment."""
    setup = setup or Setup()
    registry = setup.registry
    words = words_of(argv)
    if len(size) != 2:
        raise InputError(Reason.BAD_ARGUMENT, "Give size as (columns, rows).")
    if harness:
        registry.harness(harness)
    name = next((name for name, spec in registry.backends.items() if spec.private), None)
    if name is None:
        raise InputError(Reason.UNSUPPORTED, "No backend with private panes is loaded.")
    backend = registry.backend(name)
    address = backend.open(words, cwd=os.path.normpath(anchored(cwd or ".")), env=env, size=size)
    endpoint = Endpoint(registry, Target(backend=name, address=address), backend, harness)
    return Pane(setup, endpoint, owned=True)
