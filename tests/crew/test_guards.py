"""Gate agents, leases, and who may answer a decision."""

import os
import subprocess

import pytest

import fm_deliver
from fm_deliver.crew import locks, send, sending
from tests.crew.test_secondmates import in_process
from tests.crew.test_sending import bodies, fm_send


@pytest.fixture
def lease(home, write_task):
    """t1 is leased to the branch actor."""
    write_task("t1")
    (home.state / ".lock").write_text(f"{os.getpid()}\n")
    path = home.state / ".lease-t1"
    path.write_text(f"branch\t{os.getpid()}\t1\n")
    return path


def test_a_gate_agent_steers_nothing(home, crewmate, agent, tmux_target, monkeypatch):
    monkeypatch.setenv("NO_MISTAKES_GATE", "")
    done = fm_send(tmux_target, "hi")
    assert (done.returncode, "Nothing was sent" in done.stderr) == (3, True)
    assert in_process("t1", "--key", "Enter") == 3
    reasons = {send("t1", "hi", inbox=True).reason, crewmate.send("hi").reason}
    reasons.add(fm_deliver.broadcast("hi", all=True)[0].reason)
    assert (reasons, bodies(home), agent.pastes(), agent.keys()) == ({"gate_agent"}, [], [], [])
    monkeypatch.setenv("FM_GATE_REFUSE_BYPASS", "1")
    assert crewmate.send("hi")


@pytest.mark.parametrize(("folder", "code"), [(".no-mistakes/repos", 3), ("repos", 0)])
def test_a_gate_is_known_by_its_repository(home, write_task, tmp_path, monkeypatch, folder, code):
    write_task("t1")
    (tmp_path / folder).mkdir(parents=True)
    init = ["git", "init", "-q", "--separate-git-dir", tmp_path / folder / "a.git"]
    subprocess.run([*init, tmp_path / "work"], check=True)
    monkeypatch.chdir(tmp_path / "work")
    assert (in_process("t1", "hi"), bool(bodies(home))) == (code, not code)


@pytest.mark.parametrize(
    ("variable", "value", "code"),
    [
        ("FM_SUPERVISION_ACTOR", "main", 6),
        ("PI_CODING_AGENT", "true", 6),
        ("FM_SUPERVISION_ACTOR", "mian", 6),
        ("FM_SUPERVISION_ACTOR", "branch", 0),
        ("FM_SUPERVISION_ACTOR", "", 0),
    ],
)
def test_a_lease_keeps_the_other_actor_out(home, lease, monkeypatch, variable, value, code):
    monkeypatch.setenv(variable, value)
    assert (in_process("t1", "hi"), bool(bodies(home))) == (code, not code)


def test_a_lease_holds_for_keys_and_typed_text(crewmate, agent, lease, write_task, monkeypatch):
    write_task("t1", window=crewmate.target.partition(":")[2], harness="practice")
    monkeypatch.setenv("FM_SUPERVISION_ACTOR", "main")
    assert in_process("t1", "--key", "Enter") == 6
    receipt = fm_deliver.send("t1", "hi")
    assert (receipt.outcome, receipt.reason) == ("deferred", "leased")
    assert (agent.pastes(), agent.keys()) == ([], [])


def test_a_lease_holds_for_a_pane_that_is_not_named_by_its_id(
    crewmate, agent, lease, write_task, tmux_pane_id, monkeypatch
):
    write_task("t1", window=tmux_pane_id, harness="practice")
    monkeypatch.setenv("FM_SUPERVISION_ACTOR", "main")
    assert in_process(tmux_pane_id, "hi") == 6
    receipts = [*fm_deliver.broadcast("hi", all=True), fm_deliver.send("practice", "hi")]
    assert ([receipt.reason for receipt in receipts], agent.pastes()) == (["leased"] * 2, [])


def test_a_refusal_is_the_first_line_although_the_watcher_is_down(lease, monkeypatch, capsys):
    monkeypatch.setenv("FM_SUPERVISION_ACTOR", "main")
    assert in_process("t1", "hi") == 6
    cause, warning = capsys.readouterr().err.splitlines()
    assert ("leased" in cause, "Nothing was sent" in cause, "watcher" in warning) == (True,) * 3


@pytest.mark.parametrize("fault", ["ended", "other session", "torn"])
def test_a_stale_lease_counts_for_nothing(home, lease, monkeypatch, fault):
    monkeypatch.setenv("FM_SUPERVISION_ACTOR", "main")
    with subprocess.Popen(["true"]) as ended:
        pass
    pid = {"ended": ended.pid, "other session": os.getppid(), "torn": ""}[fault]
    lease.write_text(f"branch\t{pid}")
    if fault == "ended":
        (home.state / ".lock").write_text(f"{pid}\n")
    assert send("t1", "hi", inbox=True)


def test_no_lease_can_be_claimed_during_a_send(home, lease, monkeypatch):
    lock, holders = home.state / ".fm-lease-command.lock", []
    monkeypatch.setenv("FM_SUPERVISION_ACTOR", "branch")
    monkeypatch.setattr(sending, "_ring", lambda *_: holders.append(locks.holder(lock)))
    assert send("t1", "hi", inbox=True)
    assert (holders, locks.holder(lock)) == ([os.getpid()], None)


def test_the_branch_answers_decisions_only_under_a_valid_contract(home, lease, monkeypatch):
    home.path("t1", ".status").write_text("needs-decision [key=api]: ?\nblocked [key=ci]: red\n")
    monkeypatch.setenv("FM_SUPERVISION_ACTOR", "branch")
    judge, contract = home.root / "bin/fm-afk-contract.sh", home.state / ".afk-contract"
    judge.parent.mkdir()
    judge.write_text('#!/bin/sh\n[ "$1" = validate ] && test -s "$FM_HOME/state/.afk-contract"\n')
    judge.chmod(0o755)
    assert in_process("t1", "--resolve-key=ci", "--resolve-key=api", "both") == 6
    assert in_process("t1", "--resolve-key=ci", "retry") == 0
    contract.touch()
    assert in_process("t1", "--resolve-key=api", "REST") == 6
    contract.write_text("valid")
    assert in_process("t1", "--resolve-key=api", "REST") == 0
    assert (bodies(home), fm_deliver.decisions("t1")) == (["retry\n", "REST\n"], [])
