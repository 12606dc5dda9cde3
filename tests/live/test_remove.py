"""Real agents are launched in worktrees, and removed once their work has landed."""

from pathlib import Path

import pytest

import fm_deliver
from tests.live.lab import AGENTS
from tests.live.test_launch_and_relaunch import history_after, user_of
from tests.live.test_shared_daemon import SERVER
from tests.support.git import git, new_repository


def launch_in_worktree(agent, name):
    options = {"name": name, "cwd": agent.cwd, "args": agent.argv[1:], "worktree": True}
    pane = fm_deliver.launch(agent.name, **options)
    if dialog := pane.launched.dialog:
        assert pane.answer(dialog.choices[dialog.selected]).ok, dialog
    assert f"word-{name}" in history_after(agent, name, f"word-{name}")
    return Path(pane.launched.cwd)


@pytest.mark.soak
@pytest.mark.parametrize("kind", AGENTS)
def test_the_first_of_two_agents_goes_and_the_second_works_on(kind):
    with user_of(kind) as agent:
        if kind == "codex":  # Its daemon outlives it, and runs its MCP servers in the worktree.
            with (agent.home.path / ".codex/config.toml").open("a") as config:
                config.write(f"\n{SERVER}required = true\n")
        repository = new_repository(Path(agent.cwd))
        first, second = (launch_in_worktree(agent, name) for name in ("first", "second"))
        (first / "work").write_text("done\n")
        git(first, "add", "work")
        git(first, "commit", "-qm", "Work")
        assert fm_deliver.remove("first").reason == "unlanded_work"
        git(repository, "merge", "-q", "--squash", "first")
        git(repository, "commit", "-qm", "Squashed")

        removed = fm_deliver.remove("first", timeout=60)

        assert removed.ok and not first.exists(), removed
        assert "word-after" in history_after(agent, "second", "word-after")
        removed = fm_deliver.remove("second", timeout=60)
        assert removed.ok and not second.exists(), removed
