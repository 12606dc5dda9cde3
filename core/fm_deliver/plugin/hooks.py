"""The hooks. An implementation may take only the arguments that it needs."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import pluggy

from fm_deliver.model.backend import BackendSpec
from fm_deliver.model.extensions import Alias, Duty, Operation, Started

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


@hookspec
def find_alias(word: str) -> Alias | None:
    """Say which pane a target means, or None if the word is not yours. An `Error` refuses it."""
    raise NotImplementedError


@hookspec
def list_aliases() -> Iterable[Alias]:
    """Give all your aliases, so that panes can be shown under them."""
    raise NotImplementedError


@hookspec
def agent_started(agent: Started) -> None:
    """Hear of a launch or a relaunch, before its message is sent. An `Error` is reported."""
    raise NotImplementedError


@hookspec
def register_duties(setup: Any, once: bool) -> Iterable[Duty]:
    """Add work to `watch`. `setup` is for the library's calls, and `once` means one round."""
    raise NotImplementedError


@hookspec
def excuse_quiet(name: str) -> bool:
    """Say whether the pane with this alias of yours is meant to be quiet just now."""
    raise NotImplementedError


@hookspec
def register_operations() -> Mapping[str, Operation]:
    """Name what other hosts may ask of this one. Built-in names can't be replaced."""
    raise NotImplementedError
