"""The hooks. An implementation may take only the arguments that it needs."""

from collections.abc import Iterable
from os import PathLike

import pluggy

from fm_deliver.model.backend import BackendSpec

PROJECT = "fm_deliver"
API_VERSION = 1
"""Rises only with a change that breaks plugins. A plugin states its own as a literal
`API_VERSION` in its entry module; one that states none counts as 1."""

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def register_backends() -> Iterable[BackendSpec]:
    """Name the plugin's backends. Called at every start, so import and probe nothing here."""
    raise NotImplementedError


@hookspec
def register_harnesses() -> Iterable[str | PathLike[str]]:
    """Give the paths of the plugin's harness files.

    A package without this hook offers every `*.toml` file in its own folder.
    """
    raise NotImplementedError
