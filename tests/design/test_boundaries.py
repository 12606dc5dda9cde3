"""The rules of the architecture that import-linter can't see."""

import ast
import re
from pathlib import Path

import pytest

from fm_deliver.plugin.installed import built_in_plugins
from fm_deliver.plugin.registry import Registry

ROOT = Path(__file__).parents[2]
CORE = ROOT / "core" / "fm_deliver"
# firstmate's files and the arguments of its `fm-send.sh` are defined in terms of these programs.
FIRSTMATE = ("crew/", "cli/fm_send.py")
# These are plain words too: a screen has a cursor, loops continue, and the practice agent is ours.
PLAIN_WORDS = {"continue", "cursor", "pty", "practice"}


@pytest.fixture(scope="module")
def program_names():
    registry = Registry(built_in_plugins())
    names = {*registry.backends, *registry.harnesses} - PLAIN_WORDS
    assert {"tmux", "claude"} <= names
    return re.compile(rf"(?<![a-z])({'|'.join(sorted(names))})(?![a-z])", re.IGNORECASE)


def test_the_core_names_no_multiplexer_and_no_agent(program_names):
    named = [
        f"{path.relative_to(CORE)}: {found[0]}"
        for path in CORE.rglob("*.py")
        if not path.relative_to(CORE).as_posix().startswith(FIRSTMATE)
        and (found := program_names.search(path.read_text()))
    ]
    assert not named


def test_no_module_imports_a_private_name():
    """A module that is private to its package may be imported by its neighbours."""
    imported = [
        f"{path.relative_to(ROOT)}: {alias.name}"
        for folder in ("core", "backends", "harnesses")
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if re.match("_[^_]", alias.name) and not path.with_name(f"{alias.name}.py").exists()
    ]
    assert not imported
