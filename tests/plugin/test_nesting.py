"""One multiplexer inside another: the caller has the variables of both."""

from itertools import permutations
from types import SimpleNamespace

import pytest

from fm_deliver.places.setup import Setup
from fm_deliver.places.targets import surrounding_backend

PAIRS = list(permutations(("tmux", "zellij", "herdr", "cmux", "cmux-tui", "orca"), 2))


@pytest.fixture(scope="module")
def registry():
    return Setup().registry


def marks(registry, *names):
    return {marker: "1" for name in names for marker in registry.backends[name].markers}


def descend_from(monkeypatch, own, *ancestors):
    """Each ancestor is a name and its variables, the parent first."""
    for name, value in own.items():
        monkeypatch.setenv(name, value)
    parents = [
        SimpleNamespace(pid=pid, name=lambda name=name: name)
        for pid, (name, _) in enumerate(ancestors)
    ]
    monkeypatch.setattr("psutil.Process.parents", lambda _: parents)
    monkeypatch.setattr("fm_deliver.places.nesting.environment_of", lambda pid: ancestors[pid][1])


@pytest.mark.parametrize(("outer", "inner"), PAIRS)
def test_the_server_without_its_own_variables_is_the_nearest(registry, monkeypatch, outer, inner):
    both = marks(registry, outer, inner)
    # macOS hides the variables of its own shells.
    lineage = [("claude", both), ("zsh", {}), ("server", marks(registry, outer)), (outer, {})]
    descend_from(monkeypatch, both, *lineage)
    assert surrounding_backend(registry) == inner


@pytest.mark.parametrize(
    ("outer", "inner", "name"),
    [("tmux", "zellij", "zellij"), ("zellij", "tmux", "tmux: server"), ("tmux", "herdr", "herdr")],
)
def test_a_server_that_has_them_is_known_by_name(registry, monkeypatch, outer, inner, name):
    both = marks(registry, outer, inner)
    descend_from(monkeypatch, both, ("sh", both), (name, both), (outer, {}))
    assert surrounding_backend(registry) == inner


def test_with_no_server_among_the_ancestors_the_deepest_counts(registry, monkeypatch):
    descend_from(monkeypatch, marks(registry, "orca", "tmux"), ("init", {}))
    assert surrounding_backend(registry) == "tmux"
