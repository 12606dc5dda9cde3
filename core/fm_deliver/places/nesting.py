"""Which multiplexer we run in, when one runs inside another and we have the variables of both."""

import os
from collections.abc import Sequence

import psutil

from fm_deliver.model.backend import BackendSpec
from fm_deliver.plugin.processes import environment_of


def innermost(around: Sequence[BackendSpec]) -> BackendSpec:
    """The one whose server is the nearest ancestor. Where none shows, the deepest."""
    for ancestor in psutil.Process().parents():
        if served := _served_by(ancestor, around):
            return max(served, key=lambda spec: spec.depth)
    return max(around, key=lambda spec: spec.depth)


def _served_by(process: psutil.Process, around: Sequence[BackendSpec]) -> list[BackendSpec]:
    """A server has the outer multiplexer's variables as we do, and lacks those of its own panes.

    One that has its own as well, or whose variables are hidden, is known by its name.
    """
    theirs = environment_of(process.pid)
    unmarked = [
        spec
        for spec in around
        if any(theirs.get(name) != os.environ[name] for name in spec.markers if name in os.environ)
    ]
    if 0 < len(unmarked) < len(around):
        return unmarked
    try:
        program = process.name().partition(":")[0]  # A server may add its role after a colon.
    except (psutil.Error, SystemError):
        return []
    return [spec for spec in around if program in _programs(spec)]


def _programs(spec: BackendSpec) -> tuple[str, ...]:
    return (spec.name,) if spec.program.names is None else spec.program.names
