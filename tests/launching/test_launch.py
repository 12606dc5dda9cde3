import os
import signal

import psutil
import pytest

import fm_deliver
from fm_deliver.api import launch as launching
from tests.support.command import report, run
from tests.support.git import git, new_repository
from tests.support.waiting import until

AWKWARD = ["$(touch x); `y` #{pane_id}", "it's\n\\", "", "é;"]


def refusal(function, *args, **options):
    with pytest.raises(fm_deliver.Error) as raised:
        function(*args, **options)
    return raised.value.reason


def test_the_agent_gets_what_was_asked_and_its_name_finds_it(pupil, tmp_path):
    folder = tmp_path / "a 'b' $c #{d}"
    folder.mkdir()
    pupil.server.run("set-environment", "-g", "INSIDE_PUPIL", "1")
    options = ("--name", "api", "--cwd", str(folder), "--model", "m", "--message", "hello")
    env = {"SECRET": "it's $x", "INSIDE_PUPIL": "1"}

    done = run("launch", "practice", *options, "--", *AWKWARD, env=env)

    assert done == (0, "tmux:%0\n", "")
    [start] = pupil.running
    assert (start["args"], start["cwd"]) == (["--model", "m", *AWKWARD], str(folder))
    assert (start["env"]["SECRET"], start["env"].get("INSIDE_PUPIL")) == ("it's $x", None)
    assert report("send", "api", "again")["target"] == "tmux:%0"
    assert pupil.messages == ["hello", "again"]
    assert report("list")["name"] == "api"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"name": "%3"}, "bad_argument"),
        ({"name": ""}, "bad_argument"),
        ({"cwd": "/no/such/folder"}, "bad_argument"),
        ({"args": ["a\0b"]}, "bad_argument"),
        ({"args": "--loud"}, "bad_argument"),
        ({"model": "--loud"}, "bad_argument"),
        ({"timeout": -1}, "bad_argument"),
        ({"message": " "}, "blank_message"),
        ({"message": "/wipe"}, "unsafe_text"),
        ({"worktree": True}, "worktree_failed"),
    ],
)
def test_bad_input_opens_no_pane(pupil, tmp_path, options, reason):
    assert refusal(fm_deliver.launch, "practice", **{"cwd": tmp_path, **options}) == reason
    assert pupil.server.run("list-sessions") == ""


def test_a_bad_time_limit_names_only_itself(pupil):
    detail = report("launch", "practice", "--timeout", "0", code=1)["detail"]
    assert detail.startswith("Give a timeout in seconds, over 0")


def test_a_missing_program_is_refused(pupil):
    pupil.program.unlink()
    assert report("launch", "practice", code=1)["reason"] == "program_missing"
    assert pupil.server.run("list-sessions") == ""


def test_an_agent_that_ends_at_once_leaves_its_words_in_the_pane(pupil):
    pane = fm_deliver.launch("practice", args=["--fail"])
    assert (pane.launched.outcome, pane.launched.reason) == ("failed", "agent_gone")
    assert "Bad option." in pane.peek()


def test_a_suspended_agent_is_resumed_and_not_abandoned(pupil):
    pane = fm_deliver.launch("practice")
    pid = pupil.running[0]["pid"]
    os.killpg(pid, signal.SIGSTOP)
    until(lambda: psutil.Process(pid).status() != psutil.STATUS_STOPPED)
    assert pane.send("hello").ok


def test_a_worktree_gets_a_new_branch_once(pupil, tmp_path):
    repository = new_repository(tmp_path / "repo")

    done = report("launch", "practice", "--name", "api", "--cwd", str(repository), "--worktree")

    assert pupil.running[0]["cwd"] == done["cwd"] == str(tmp_path / "repo.worktrees" / "api")
    assert git(done["cwd"], "branch", "--show-current") == "api"
    for branch in ("api", "-x", "../up"):
        options = {"cwd": repository, "worktree": branch}
        assert refusal(fm_deliver.launch, "practice", **options) == "worktree_failed"


def test_a_branch_that_only_a_remote_has_starts_from_there(pupil, tmp_path):
    far = new_repository(tmp_path / "far")
    git(far, "switch", "-qc", "theirs")
    git(far, "commit", "-q", "--allow-empty", "-m", "Theirs")
    git(tmp_path, "clone", "-q", "-b", "main", "far", "repo")
    pane = fm_deliver.launch("practice", cwd=tmp_path / "repo", worktree="theirs")
    assert git(pane.launched.cwd, "rev-parse", "HEAD") == git(far, "rev-parse", "HEAD")


def test_a_name_is_taken_until_its_pane_has_gone(pupil):
    assert fm_deliver.launch("practice", name="api").exit().ok
    assert fm_deliver.attach("api").read().activity in ("gone", "unknown")
    assert refusal(fm_deliver.launch, "practice", name="api") == "name_taken"
    pupil.server.run("kill-pane", "-t", "%0")
    assert refusal(fm_deliver.attach, "api") == "no_pane"
    assert fm_deliver.launch("practice", name="api").target == fm_deliver.attach("api").target


def test_a_word_with_two_meanings_is_an_error(pupil):
    fm_deliver.launch("practice", name="api")
    pupil.server.run("rename-window", "-t", pupil.server.open(["cat"]), "api")
    assert refusal(fm_deliver.attach, "api") == "ambiguous_target"


@pytest.mark.parametrize("how", ["typed", "respawned"])
def test_a_name_never_leads_to_a_stranger(pupil, how):
    pane = fm_deliver.launch("practice", name="api")
    assert pane.exit().ok
    if how == "typed":
        pupil.server.run("send-keys", "-t", "%0", str(pupil.program), "Enter")
    else:
        pupil.server.run("respawn-pane", "-k", "-t", "%0", pupil.program)
    until(lambda: pupil.running and pane.read().composer == "empty")
    assert fm_deliver.send("api", "hello").reason == "no_pane"
    assert pupil.messages == []


def test_a_launch_repeated_under_its_id_starts_and_sends_once(pupil):
    launch = ("launch", "practice", "--name", "api", "--message", "hello", "--id", "first")
    first, again = report(*launch), report(*launch)
    assert (again["target"], again["started"]) == (first["target"], False)
    assert again["receipt"]["replayed"]
    assert (len(pupil.starts), pupil.messages) == (1, ["hello"])
    assert refusal(fm_deliver.launch, "practice", message="other", id="first") == "id_conflict"
    assert refusal(fm_deliver.launch, "practice", message="hello", id="first") == "id_conflict"
    assert refusal(fm_deliver.launch, "practice", id="second") == "bad_argument"
    assert fm_deliver.attach("api").exit().ok
    assert report(*launch, code=1)["reason"] == "agent_gone"
    assert len(pupil.starts) == 1


def test_a_relaunch_repeated_under_its_id_restarts_and_sends_once(pupil):
    fm_deliver.launch("practice", name="api")
    relaunch = ("relaunch", "api", "--message", "go on", "--id", "second")
    assert [report(*relaunch)["started"] for _ in range(2)] == [True, False]
    assert (len(pupil.starts), pupil.messages) == (2, ["go on"])


def test_a_repeated_launch_keeps_its_receipt_while_a_dialog_is_open(pupil):
    pane = fm_deliver.launch("practice", message="TOOL", id="k")
    until(lambda: pane.read().dialog, "the dialog")
    again = fm_deliver.launch("practice", message="TOOL", id="k").launched
    assert (again.ok, again.receipt.outcome, pupil.messages) == (True, "delivered", ["TOOL"])


def test_resolve_does_not_rule_out_the_message_of_a_launch_under_way(pupil, monkeypatch):
    said, await_agent = [], launching.await_agent

    def resolve_first(*args):
        said.append(fm_deliver.resolve("k", wait=0))
        return await_agent(*args)

    monkeypatch.setattr(launching, "await_agent", resolve_first)
    assert fm_deliver.launch("practice", message="hello", id="k").launched.ok
    assert [(each.outcome, each.reason) for each in said] == [("unconfirmed", "locked")]


def test_an_ask_collects_its_reply_after_a_relaunch(pupil, monkeypatch):
    pupil.keep_a_log(monkeypatch)
    pane = fm_deliver.launch("practice")
    first = pane.ask("Why?", id="k")
    assert pane.relaunch().ok
    assert (pane.ask("Why?", id="k").reply, pupil.messages) == (first.reply, ["Why?"])
    assert first.reply
