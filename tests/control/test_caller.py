"""Whose variables a command may trust."""

import subprocess
from types import SimpleNamespace

import psutil
import pytest

from fm_deliver.plugin.process_table import birth_of
from fm_deliver.turns.caller import caller_of
from tests.composer.screens import HARNESSES

REGISTRY = SimpleNamespace(harnesses=HARNESSES)


@pytest.mark.parametrize(
    ("parent", "thread", "shared"),
    [
        ("codex app-server --managed-daemon", "one", "codex"),
        ("init", "one", "codex"),
        ("init", "", None),
        ("codex --no-daemon", "one", None),
        ("claude", "one", None),
    ],
)
def test_an_orphan_is_known_by_its_conversation(monkeypatch, parent, thread, shared):
    monkeypatch.setenv("CODEX_THREAD_ID", thread)
    monkeypatch.delenv("CODEX_SESSION_ID", raising=False)
    name, *words = parent.split()
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(
        [name, "-c", "echo; read x", *words], executable="/bin/sh", **pipes
    ) as it:
        it.stdout.readline()
        caller = caller_of(REGISTRY, [(it.pid, birth_of(psutil.Process(it.pid)))])
    assert (caller.shared, caller.sessions) == (shared, {"one"} if shared else set())
