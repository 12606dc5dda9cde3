"""What is left to firstmate's scripts. Those here are stand-ins that note how they were called."""

import subprocess
import sys
from pathlib import Path

import pytest

from fm_deliver import Error
from fm_deliver.crew import decisions, keys, scripts, send
from fm_deliver.crew.addresses import find_address
from fm_deliver.crew.tasks import find_task
from fm_deliver.model.reasons import Reason
from fm_deliver.places.setup import Setup
from tests.crew.test_sending import fm_send
from tests.support.command import EXECUTABLE
from tests.support.waiting import until

NOTE_CALL = 'echo "$@" >> calls'
BACKLOG = """case $2 in
  t1-decision-db) printf '  state: queued\\n  hold_kind: captain\\n' ;;
  old) printf '  state: done\\n  hold_kind: captain\\n' ;;
  plain) printf '  state: queued\\n' ;;
  *) exit 1 ;;
esac"""


@pytest.fixture
def script(home):
    def write(name, body=""):
        path = home.root / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    return write


@pytest.fixture
def log(home):
    path = home.path("t1", ".status")
    path.write_text("needs-decision [key=api]: which?\n")
    return path


def calls(home):
    path = home.root / "calls"
    return path.read_text().splitlines() if path.exists() else []


def test_the_scripts_are_beside_the_link_that_was_called(home, script, tmp_path, monkeypatch):
    assert not scripts.predates_inbox(home)
    script("fm-spawn.sh")
    assert scripts.predates_inbox(home)
    (tmp_path / "fm-spawn.sh").touch()
    (tmp_path / scripts.INBOX_LIBRARY).touch()
    monkeypatch.setenv("FM_ROOT_OVERRIDE", str(tmp_path / "elsewhere"))
    assert scripts.script(home, "fm-spawn.sh") is None
    monkeypatch.setattr(sys, "argv", [str(tmp_path / "fm-send.sh")])
    assert scripts.script(home, "fm-spawn.sh") == tmp_path / "fm-spawn.sh"
    assert not scripts.predates_inbox(home)


@pytest.mark.parametrize(
    ("body", "used"),
    [
        ('printf "%s\\n" "$3" | tee -a calls >> "$2"', True),
        ('printf "%s\\n" "$3" | tee -a calls >> "$2"; return 1', True),
        ("return 1", False),
        ("return 2", False),
        ("no_such_command", False),
    ],
)
def test_a_close_is_appended_once_and_by_firstmate_if_it_can(home, script, log, body, used):
    script("fm-wake-lib.sh", f"fm_wake_status_append_self_announced() {{ {body}; }}")
    decisions.close(home, "t1", ["api"], "$(echo a) \\n 'b'")
    line = "resolved [key=api]: answered: $(echo a) \\n 'b'"
    assert (log.read_text().splitlines()[1:], calls(home)) == ([line], [line] * used)


def test_a_missed_reply_is_closed_in_its_own_words(home, log):
    log.write_text("blocked [key=pending-reply-0a]: pending-reply-missed: x\n")
    decisions.close(home, "t1", ["pending-reply-0a"], "Drop it.")
    assert decisions.fold(log) == {}
    assert "pending-reply-resolved: task=t1 pending-reply-id=0a via=" in log.read_text()


def test_only_an_open_hold_can_be_answered_and_its_script_gets_one_line(home, script, log):
    script("fm-tasks-axi.sh", BACKLOG)
    script("fm-captain-hold.sh", f"{NOTE_CALL}; cat >> calls")
    for key in ("old", "plain", "other", "--help"):
        with pytest.raises(Error, match="no open decision"):
            decisions.require_open(home, "t1", ["db", key])
    holds = decisions.require_open(home, "t1", ["api", "db"])
    decisions.close(home, "t1", ["api", "db"], "a\tb\nold\tc", holds)
    assert calls(home) == ["answers --source fm-send to t1", "t1-decision-db\ta b old c\t"]
    assert log.read_text().splitlines()[1:] == ["resolved [key=api]: answered: a b old c"]
    script("fm-captain-hold.sh", "echo skipped; exit 1")
    with pytest.raises(Error, match=r"do not resend.*t1-decision-db.*skipped"):
        decisions.close(home, "t1", ["db"], "a", holds)


def test_a_home_from_before_the_inbox_gets_a_held_answer_typed(home, script, crewmate, agent):
    script("fm-spawn.sh")
    script("fm-tasks-axi.sh", BACKLOG)
    script("fm-captain-hold.sh", "cat >> calls")
    assert fm_send("t1", "--resolve-key", "db", "Postgres.").returncode == 0
    assert (agent.messages(), calls(home)) == (["Postgres."], ["t1-decision-db\tPostgres.\t"])
    assert not home.path("t1", ".inbox").exists()


@pytest.mark.parametrize("ending", ["turn", "signal"])
def test_a_command_waits_for_the_turn_to_end(crewmate, agent, config_folder, ending):
    (config_folder / "config.toml").write_text("[send]\nwait = 0\n")
    agent.busy()
    until(lambda: crewmate.read().activity == "busy", "the turn")
    argv = [Path(EXECUTABLE).with_name("fm-send"), "t1", "/help"]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as sender:
        try:
            assert any("Waiting for its turn" in line for line in sender.stderr)
            assert agent.pastes() == []
            if ending == "turn":
                agent.release()
                assert until(agent.pastes, "the command")[0].strip() == "/help"
            else:
                sender.terminate()
                assert "Nothing was sent" in sender.stderr.read()
                assert (sender.wait() != 0, agent.pastes()) == (True, [])
        finally:
            sender.kill()


def test_the_doorbell_is_the_homes_own_line(script, crewmate, agent):
    script(scripts.INBOX_LIBRARY, 'fm_task_inbox_doorbell_line() { echo ": see ${1%/*}"; }')
    assert send("t1", "hi", inbox=True, wait=30).ok
    (rung,) = agent.messages()
    assert rung.startswith(": see /")
    assert rung.endswith("/state/t1.inbox")


def test_an_unknown_agent_gets_a_record_only_if_firstmate_will_ring(home, script, write_task):
    write_task("t1", harness="muse")
    assert send("t1", "hi", inbox=True).reason == "unknown_harness"
    script(scripts.INBOX_LIBRARY)
    assert send("t1", "hi", inbox=True).reason == "unknown_harness"
    assert list(home.state.rglob("*.msg")) == []
    (home.state / ".last-watcher-beat").touch()
    assert send("t1", "hi", inbox=True).reason == "in_inbox"
    refused = fm_send("t1", "/check")
    assert (refused.returncode, "The screen of muse" in refused.stderr) == (1, True)


def test_an_unknown_agent_gets_the_key_and_no_other(
    home, crewmate, write_task, tmux_pane_id, agent
):
    write_task("t1", window=tmux_pane_id, harness="muse")
    done = fm_send("t1", "--key", "Escape")
    assert (done.returncode, "C-u" in done.stderr) == (0, True)
    assert len(until(agent.keys, "the key")) == 1


def test_escape_to_claude_ends_its_busy_record(home, script, crewmate, write_task, tmux_pane_id):
    def press(key, **fields):
        write_task("t1", window=tmux_pane_id, **{"harness": "claude", **fields})
        keys.press(Setup(), home, find_task(home, "t1"), key)

    script("fm-busy-event.sh", NOTE_CALL)
    press("Escape")
    home.path("t1", ".busy-gen").touch()
    press("Enter")
    press("Escape", harness="codex")
    assert calls(home) == []
    press("esc", busy_gen="g7")
    press("Escape")
    assert calls(home) == [
        f"apply {home.state} t1 idle {which} --source fm-interrupt --event interrupt"
        for which in ("--gen g7", "--current-gen")
    ]
    script("fm-busy-event.sh", "exit 1")
    with pytest.raises(Error, match="Escape was pressed") as failure:
        press("Escape")
    assert failure.value.outcome == "unconfirmed"


def test_an_interrupt_ends_the_busy_record_before_its_message(crewmate, agent, monkeypatch):
    def record_idle(home, task):
        recorded.append((task.id, agent.messages()))
        raise Error(Reason.BAD_FILE, "It is still listed as busy.")

    recorded = []
    monkeypatch.setattr(keys, "record_idle", record_idle)
    assert (crewmate.interrupt().reason, recorded) == ("already_idle", [])
    agent.busy()
    until(lambda: crewmate.read().activity == "busy", "the turn")
    result = crewmate.interrupt(message="next")
    assert (result.ok, "still listed" in result.detail) == (True, True)
    assert (recorded, agent.messages()) == ([("t1", [])], ["next"])


@pytest.mark.parametrize(
    ("word", "target", "owner"),
    [
        ("fm-remote:w1:p2", "herdr@fm-remote:w1:p2", None),
        ("herdr:w1:p2", "herdr:w1:p2", None),
        ("tmux:crew:lead", "tmux:crew:lead", None),
        ("crew:lead", "crew:lead", None),
        ("crew:7", "zellij:crew:7", "t1"),
        ("term_9", "orca:term_9", "t2"),
    ],
)
def test_an_address_in_firstmates_form(home, write_task, word, target, owner):
    write_task("t1", backend="zellij", window="crew:7")
    write_task("t2", backend="orca", terminal="term_9")
    found = find_address(Setup(), home, word)
    assert (found.target, found.owner and found.owner.id) == (target, owner)


def test_a_herdr_pane_without_its_session_is_not_tried_in_tmux(home, write_task):
    write_task("t1", backend="herdr", window="default:wB:p2", herdr_pane_id="wB:p2")
    with pytest.raises(Error, match="Use t1"):
        find_address(Setup(), home, "wB:p2")
