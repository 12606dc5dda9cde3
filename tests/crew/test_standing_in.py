"""What firstmate's own scripts expect of the command that they call."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fm_deliver
from fm_deliver.crew import locks as seq_lock
from fm_deliver.crew import send, sending
from fm_deliver.testing import PracticeAgent
from tests.crew.test_sending import BELL, bodies, fm_send
from tests.support.command import EXECUTABLE, run
from tests.support.limits import timeout_counts_once
from tests.support.waiting import until
from tests.support.watch import running_watch

MANUAL = (Path(__file__).parents[2] / "docs/firstmate.md").read_text()


def test_the_manuals_link_is_all_that_it_takes(home, write_task, monkeypatch):
    (home.root / "bin").mkdir()
    (home.root / "bin/fm-send.sh").write_text("the original")
    write_task("t1", kind="secondmate")
    monkeypatch.setenv("PATH", f"{Path(EXECUTABLE).parent}:{os.environ['PATH']}")
    link = re.search(r"```sh\n(.*?)```", MANUAL, re.DOTALL)[1]
    script = f"{link}\nbin/fm-send.sh fm-t1 'a b'"
    subprocess.run(["sh", "-ec", script], cwd=home.root, check=True, timeout=120)
    (reply,) = (home.state / "pending-replies").iterdir()
    assert bodies(home) == [f"[fm-from-firstmate]\u2063corr={reply.name} a b\n"]


def test_a_task_retired_under_its_lock_gets_no_inbox(home, write_task, monkeypatch):
    record, waiting = write_task("t1"), []

    def noting(lock):
        waiting.append(lock)
        return seq_lock.holding_link(lock, wait=60)

    monkeypatch.setattr(sending, "holding_link", noting)
    with ThreadPoolExecutor() as pool, seq_lock.holding_link(home.state / ".meta-t1.lock"):
        sent = pool.submit(send, "t1", "hi", inbox=True)
        until(lambda: waiting, "the sender")
        record.unlink()
    assert (sent.result().reason, list(home.state.iterdir())) == ("pane_replaced", [])


def test_a_held_record_stops_its_own_task_only(home, write_task, monkeypatch):
    write_task("t1")
    write_task("t2")
    monkeypatch.setattr(seq_lock, "WAIT_SECONDS", 0)
    with ThreadPoolExecutor() as pool, seq_lock.holding_link(home.state / ".meta-t1.lock"):
        reasons = [pool.submit(send, id, "hi", inbox=True).result().reason for id in ("t1", "t2")]
    assert (reasons, bodies(home)) == (["locked", "in_inbox"], [])


@pytest.mark.parametrize("name", ["SPAWN_GEN", "REMOTE_HOST"])
def test_another_launch_than_the_expected_one_gets_nothing(home, write_task, monkeypatch, name):
    write_task("t1", spawn_gen="2")
    monkeypatch.setenv(f"FM_SEND_EXPECTED_{name}", "1")
    assert (send("t1", "hi", inbox=True).reason, bodies(home)) == ("pane_replaced", [])
    monkeypatch.setenv(f"FM_SEND_EXPECTED_{name}", "2" if name == "SPAWN_GEN" else "")
    assert send("t1", "hi", inbox=True).ok


def test_an_idempotent_caller_may_repeat_itself(home, write_task, monkeypatch):
    write_task("t1")
    monkeypatch.setenv("FM_SEND_IDEMPOTENT", "1")
    assert [fm_send("t1", text).returncode for text in ("a", "a", "b")] == [0, 0, 0]
    assert bodies(home) == ["a\n", "b\n"]


def test_a_skill_call_is_typed_for_codex_only(home, write_task):
    write_task("t1", harness="codex")
    assert (fm_send("t1", "$review", "now").returncode, bodies(home)) == (1, [])
    assert fm_send("t1", "$5 a month").returncode == 0
    write_task("t1", harness="claude")
    assert fm_send("t1", "$review").returncode == 0
    assert bodies(home) == ["$5 a month\n", "$review\n"]


@pytest.mark.parametrize("id", [None, "mine"])
def test_resolve_and_cancel_say_where_an_inbox_message_is(home, write_task, id):
    write_task("t1")
    id = send("t1", "hi", inbox=True, id=id).id
    receipt = fm_deliver.resolve(id)
    assert (receipt.reason, receipt.exit_code, "001.msg" in receipt.detail) == ("in_inbox", 0, True)
    refused = run("cancel", id)
    assert (refused.code, "001.msg" in refused.stderr) == (1, True)
    assert send("t1", "hi", inbox=True, id=id).replayed
    assert bodies(home) == ["hi\n"]


def test_a_doorbell_left_in_the_composer_keeps_out_no_later_one(crewmate, agent, config_folder):
    (config_folder / "config.toml").write_text("[send]\ntimeout = 1\n")
    agent.swallow_submit()
    with timeout_counts_once(agent.keys):
        assert "unconfirmed" in send("t1", "a", inbox=True).detail
    (config_folder / "config.toml").unlink()
    assert send("t1", "b", inbox=True, wait=30).detail.endswith("Its doorbell rang.")
    assert agent.messages() == [BELL]


def test_a_pause_holds_off_the_quiet_event(home, crewmate, tmux_server, config_folder):
    (config_folder / "config.toml").write_text("[watch]\nquiet = 0.3\n")
    log = home.path("t1", ".status")
    log.write_text("paused: waiting for CI\n")

    def quiet():
        return [event.name for event in fm_deliver.events() if event.kind == "quiet_too_long"]

    with PracticeAgent() as other, running_watch():
        tmux_server.open(other.argv)
        until(quiet, "the event for a pane that has been quiet for less long")
        assert "t1" not in quiet()
        log.write_text("paused: waiting for CI\nworking: CI is back\n")
        until(lambda: "t1" in quiet(), "the task's own event")
