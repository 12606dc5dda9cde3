import subprocess
from pathlib import Path

import pytest

import fm_deliver
from fm_deliver.control import remove as removing
from fm_deliver.control import worktrees
from fm_deliver.journal import launches
from tests.support.command import report
from tests.support.git import git, new_repository


@pytest.fixture
def repository(tmp_path):
    return new_repository(tmp_path / "repo")


@pytest.fixture
def folder(pupil, repository):
    """The worktree of the agent `api`."""
    return Path(
        fm_deliver.launch("practice", name="api", cwd=repository, worktree=True).launched.cwd
    )


def commit(folder):
    (folder / "work").write_text("done\n")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Work")


def assert_all_gone(pupil, repository, folder):
    assert not folder.exists() and not pupil.running
    assert git(repository, "branch", "--format=%(refname:short)") == "main"
    assert pupil.server.run("list-sessions") == ""


def test_the_folder_that_a_worktree_was_moved_to_stays(pupil, repository, folder, tmp_path):
    pupil.server.run("kill-pane", "-t", "%0")
    (mine := tmp_path / "mine").mkdir()
    git(repository, "worktree", "move", str(folder), str(mine / "api"))
    assert fm_deliver.remove(str(mine / "api"), force=True).ok
    assert list(mine.iterdir()) == []


def test_work_is_refused_until_it_has_landed_even_after_a_relaunch(pupil, repository, folder):
    assert fm_deliver.attach("api").relaunch().ok
    (folder / "work").touch()
    assert fm_deliver.remove("api").reason == "uncommitted_work"
    commit(folder)
    assert report("remove", "api", code=1)["reason"] == "unlanded_work"
    assert pupil.running
    git(repository, "merge", "-q", "--squash", "api")
    git(repository, "commit", "-qm", "Squashed")

    done = report("remove", "api")

    assert (done["reason"], done["worktree"], done["branch"]) == ("removed", str(folder), "api")
    assert_all_gone(pupil, repository, folder)


def test_what_the_agent_writes_as_it_ends_is_kept(pupil, folder, monkeypatch):
    def exit_after_writing(*args, real=removing.exit_agent):
        (folder / "late").touch()
        return real(*args)

    monkeypatch.setattr(removing, "exit_agent", exit_after_writing)
    result = fm_deliver.remove("api")
    assert (result.reason, result.activity) == ("uncommitted_work", "gone")
    assert "The agent has ended" in result.detail and (folder / "late").exists()
    (folder / "late").unlink()
    assert fm_deliver.remove("api").ok


def test_others_in_the_worktree_keep_it(pupil, folder):
    guest = fm_deliver.launch("practice", cwd=folder)
    assert fm_deliver.remove("api").reason == "in_use"
    left = guest.remove()
    assert left.ok and left.worktree is None and folder.exists()
    with subprocess.Popen(["cat"], cwd=folder, stdin=subprocess.PIPE) as other:
        assert f"cat (pid {other.pid})" in fm_deliver.remove("api").detail
    assert len(pupil.running) == 1


def test_force_gives_up_all_that_the_refusal_named(pupil, repository, folder):
    commit(folder)
    tip = git(folder, "rev-parse", "HEAD")[:12]
    pane = fm_deliver.attach("api")
    pane.key("x")
    pupil.shows("%0", "x")
    fm_deliver.queue_add("api", "Later.", id="task-1")
    refused = pane.remove()
    assert all(word in refused.detail for word in (tip, "task-1", "draft")), refused.detail

    done = pane.remove(force=True)

    assert done.ok and tip in done.detail and "task-1" in done.detail, done
    assert fm_deliver.queue_list() == []
    assert_all_gone(pupil, repository, folder)


def test_a_branch_that_was_there_before_stays(pupil, repository):
    git(repository, "switch", "-qc", "review")
    commit(repository)
    git(repository, "switch", "-q", "main")
    pane = fm_deliver.launch("practice", cwd=repository, worktree="review")
    assert Path(pane.launched.cwd, "work").exists()
    done = pane.remove()
    assert (done.ok, done.worktree, done.branch) == (True, pane.launched.cwd, None)
    assert git(repository, "show", "review:work") == "done"


def test_a_worktree_made_by_hand_stays(pupil, repository, tmp_path):
    git(repository, "worktree", "add", "-q", str(tmp_path / "mine"))
    assert fm_deliver.launch("practice", cwd=tmp_path / "mine").remove(force=True).ok
    assert git(tmp_path / "mine", "branch", "--show-current") == "mine"


def test_an_agent_in_a_turn_is_left_to_finish(agent, tmux_target):
    agent.busy()
    pane = fm_deliver.attach(tmux_target)
    assert pane.wait("busy", timeout=30).ok
    assert (pane.remove().reason, agent.interruptions()) == ("busy", 0)
    assert pane.remove(force=True).ok


def test_a_persons_shell_and_its_jobs_stay(pupil):
    assert fm_deliver.remove(pupil.server.open(["sh"])).reason == "no_agent"
    assert fm_deliver.remove(pupil.start_by_hand(before="sleep 99 & ")).reason == "in_use"
    assert pupil.running


@pytest.mark.parametrize("step", ["branch", "remove", "close"])
def test_a_repeat_finishes_what_was_cut_short(pupil, repository, folder, monkeypatch, step):
    def git_until(cwd, *args, real=worktrees.git):
        if step in args:
            raise SystemExit
        return real(cwd, *args)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(worktrees, "git", git_until)
        patch.setattr(removing.Remover, "_close", lambda *_: git_until(None, "close"))
        fm_deliver.remove("api")
    assert fm_deliver.remove("api").ok
    assert_all_gone(pupil, repository, folder)


@pytest.mark.parametrize(("has_pane", "has_record"), [(True, False), (False, True), (False, False)])
def test_the_worktree_outlives_pane_and_journal(pupil, repository, folder, has_pane, has_record):
    assert fm_deliver.attach("api").exit().ok
    journal = fm_deliver.Setup().journal
    if not has_record:
        launches.forget(journal, launches.latest_named(journal, "api"))
    if not has_pane:
        pupil.server.run("kill-pane", "-t", "%0")
    done = fm_deliver.remove("api" if has_record else str(folder))
    assert done.ok, done
    assert_all_gone(pupil, repository, folder)


def test_the_harness_may_follow_the_worktree_option(pupil, repository):
    options = ("launch", "--cwd", str(repository), "--name")
    assert report(*options, "api", "--worktree", "practice")["cwd"].endswith("/api")
    assert report(*options, "web", "--worktree", "pi", "practice")["cwd"].endswith("/pi")
