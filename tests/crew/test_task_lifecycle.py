from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fm_deliver
from fm_deliver.crew import locks as seq_lock
from fm_deliver.crew.launch import launch_task
from fm_deliver.crew.records import read_fields
from tests.launching.pupil import Pupil
from tests.support.command import report
from tests.support.git import git, new_repository


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A person's own, and the current directory."""
    (tmp_path / "shop" / "api").mkdir(parents=True)
    (tmp_path / "shop" / "api" / "main.py").touch()
    monkeypatch.chdir(tmp_path / "shop")
    return new_repository(tmp_path / "shop")


@pytest.fixture
def pupil(home, checkout, tmp_path, config_folder, tmux_server, monkeypatch):
    monkeypatch.setenv("TMUX", f"{tmux_server.socket},{tmux_server.pid},0")
    monkeypatch.setenv("SHELL", "/bin/sh")
    backlog = "\ufeff- [ ] gap.1 a linter\r\n- [x] gap-2 done\r\n- [ ] gap-30 see gap-4\r\n"
    (home.root / "data" / "backlog.md").write_bytes(backlog.encode())
    return Pupil(tmp_path, config_folder, tmux_server)


def test_a_launch_writes_a_record_and_a_relaunch_keeps_the_rest_of_it(home, pupil, monkeypatch):
    why = ("--reason-code", "TOOLING_GAP", "--tooling-gap-item", "gap.1")
    report("launch", "practice", "--task", "t1", "--model", "m", *why)
    path = home.path("t1", ".meta")
    first = read_fields(path)
    assert first["window"].endswith(":fm-t1")
    assert (first["reasoning_required"], first["tooling_gap_item"]) == ("no", "gap.1")
    before = f"zeta=1\n# a remark\n{path.read_text()}alpha=a=b\n"
    path.write_text(before)
    monkeypatch.delenv("TMUX")

    report("relaunch", "t1", "--model", "n", "--message", "Go on.")
    generation = read_fields(path)["spawn_gen"]
    assert generation != first["spawn_gen"]
    expected = before.replace(first["spawn_gen"], generation).replace("model=m\n", "model=n\n")
    assert path.read_text() == expected
    assert pupil.messages == ["Go on."]
    assert pupil.running[0]["env"]["FM_TASK_INBOX"] == str(home.path("t1", ".inbox"))
    assert [each.name for each in home.state.iterdir()] == ["t1.meta"]


@pytest.mark.parametrize(
    ("words", "branch", "inner"),
    [
        ((), "fm-t1", ""),
        (("--worktree",), "fm-t1", ""),
        (("--name", "fixer"), "fixer", ""),
        (("--worktree", "fix/login"), "fix/login", ""),
        (("--cwd", "api"), "fm-t1", "api"),
    ],
)
def test_a_task_gets_a_worktree_of_its_own(home, pupil, checkout, words, branch, inner):
    report("launch", "practice", "--task", "t1", *words)
    report("relaunch", "t1")

    fields, worktree = read_fields(home.path("t1", ".meta")), f"{checkout}.worktrees/{branch}"
    assert (fields["worktree"], fields["project"]) == (worktree, str(checkout))
    assert git(worktree, "branch", "--show-current") == branch
    assert [Path(start["cwd"]) for start in pupil.starts] == [Path(worktree, inner)] * 2
    assert git(checkout, "branch", "--show-current") == "main"


@pytest.mark.parametrize("worktree", [False, ""])
def test_a_task_cannot_do_without_one(home, pupil, checkout, worktree):
    launch_task("t1", "practice", worktree=worktree)
    assert read_fields(home.path("t1", ".meta"))["worktree"] == f"{checkout}.worktrees/fm-t1"


def test_a_persons_linked_worktree_is_not_taken_for_the_tasks(home, pupil, checkout, tmp_path):
    git(checkout, "worktree", "add", "-q", "-b", "mine", tmp_path / "mine")
    launch_task("t1", "practice", cwd=tmp_path / "mine")
    assert read_fields(home.path("t1", ".meta"))["worktree"] == f"{tmp_path}/mine.worktrees/fm-t1"


@pytest.mark.parametrize(
    ("words", "reason", "said"),
    [
        (("--cwd", ".."), "worktree_failed", "A task needs a git worktree"),
        (("--worktree", "main"), "worktree_failed", "'main' already exists"),
        (("--host", "far"), "bad_argument", "without --host"),
    ],
)
def test_where_no_worktree_can_be_made_nothing_starts(home, pupil, checkout, words, reason, said):
    refused = report("launch", "practice", "--task", "t1", *words, code=1)
    assert (refused["reason"], said in refused["detail"]) == (reason, True), refused
    assert (pupil.starts, list(home.state.iterdir())) == ([], [])
    assert git(checkout, "branch") == "* main"


@pytest.mark.parametrize(("kind", "kept"), [("ship", False), ("secondmate", True)])
def test_a_relaunch_never_records_the_project_as_a_workers_worktree(
    pupil, checkout, write_task, kind, kept
):
    places = {"worktree": f"{checkout}/", "project": str(checkout)}
    path = write_task("t1", window=pupil.start_by_hand(), kind=kind, **places)
    assert fm_deliver.attach("t1").relaunch().ok
    assert ("worktree" in read_fields(path), read_fields(path)["project"]) == (kept, str(checkout))


def test_a_refused_or_failed_relaunch_leaves_the_record_alone(home, pupil):
    launch_task("t1", "practice", reason_code="SYNTHESIS")
    path = home.path("t1", ".meta")
    before = path.read_text()
    assert "reasoning_required=yes\n" in before
    assert fm_deliver.attach("t1").relaunch(successor="nobody").reason == "unknown_harness"
    assert fm_deliver.attach("t1").relaunch(args=["--fail"]).reason == "agent_gone"
    assert path.read_text() == before
    with pytest.raises(fm_deliver.InputError, match="exists"):
        launch_task("t1", "practice")


def test_a_variant_needs_its_successor_named_which_resets_model_and_effort(home, pupil, write_task):
    pane = fm_deliver.launch("practice")
    address = pane.target.removeprefix("tmux:")
    path = write_task("t1", window=address, harness="grok-2", model="m", effort="high")
    assert "--as" in pane.relaunch().detail
    assert len(pupil.starts) == 1
    assert pane.relaunch(successor="practice").ok
    fields = read_fields(path)
    assert (fields["harness"], fields.keys() & {"model", "effort"}) == ("practice", set())


@pytest.mark.parametrize(
    ("id", "options"),
    [
        ("../t1", {}),
        ("a/b", {}),
        ("t1", {"model": "m\nwindow=other:1"}),
        ("t1", {"reason_code": "synthesis"}),
        ("t1", {"reason_code": "TOOLING_GAP"}),
        ("t1", {"reason_code": "SYNTHESIS", "tooling_gap_item": "gap.1"}),
        *(
            ("t1", {"reason_code": "TOOLING_GAP", "tooling_gap_item": item})
            for item in ("gap-2", "gap-3", "gap-4", "gap..", "", "gap.1 a")
        ),
    ],
)
def test_bad_input_starts_nothing_and_writes_nothing(home, pupil, id, options):
    with pytest.raises(fm_deliver.InputError):
        launch_task(id, "practice", **options)
    assert (pupil.starts, list(home.root.rglob("*.meta"))) == ([], [])


def test_a_task_whose_agent_has_ended_gets_no_text_and_can_be_relaunched(home, pupil, write_task):
    path = write_task("t1", window=pupil.start_by_hand(), harness="practice", effort="high")
    fm_deliver.watch(once=True)
    pane = fm_deliver.attach("t1")
    assert pane.exit().ok
    assert pane.send("echo hello").reason == "agent_gone"
    fm_deliver.watch(once=True)
    assert {event.name for event in fm_deliver.events()} == {"t1"}
    assert pane.relaunch().ok
    assert pane.send("hello").ok
    assert (pupil.messages, read_fields(path)["effort"]) == (["hello"], "high")


def test_a_worker_that_firstmate_started_still_knows_its_inbox(home, pupil, write_task):
    inbox = str(home.path("t1", ".inbox"))
    write_task("t1", window=pupil.start_by_hand(before=f"FM_TASK_INBOX={inbox} "))
    assert fm_deliver.attach("t1").relaunch().ok
    assert pupil.running[0]["env"].get("FM_TASK_INBOX") == inbox


def test_a_record_that_firstmate_has_locked_is_not_rewritten(home, pupil, write_task, monkeypatch):
    path = write_task("t1", window=pupil.start_by_hand())
    before = path.read_text()
    monkeypatch.setattr(seq_lock, "WAIT_SECONDS", 0)
    with ThreadPoolExecutor() as pool, seq_lock.holding_link(home.state / ".meta-t1.lock"):
        result = pool.submit(fm_deliver.attach("t1").relaunch).result()
    assert (result.outcome, result.reason, path.read_text()) == ("unconfirmed", "locked", before)
