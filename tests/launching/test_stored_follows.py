import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import fm_deliver
from tests.support.waiting import until

KILLED = Path(__file__).parents[1] / "support" / "killed_relaunch.py"


@pytest.fixture
def pane(pupil):
    """Its agent is idle, and has a stored message."""
    pane = fm_deliver.launch("practice", name="api")
    pane.key("x")
    until(lambda: pane.read().text == "x", "the draft")
    assert pane.send("for whoever follows", id="kept", durable=True).outcome == "stored"
    pane.key("Backspace")
    until(lambda: pane.read().composer == "empty", "an empty composer")
    return pane


def after_one_pass():
    fm_deliver.watch(once=True)
    return next(receipt for receipt in fm_deliver.log() if receipt.id == "kept")


def test_a_stored_message_follows_relaunches(pane):
    assert pane.relaunch().ok
    assert pane.relaunch().ok
    assert after_one_pass().outcome == "delivered"
    assert "for whoever follows" in pane.peek()


def test_an_unfinished_relaunch_is_not_a_lost_agent(pane):
    assert pane.exit().ok
    killed = subprocess.run([sys.executable, KILLED, "0", "relaunch", "api"], timeout=60)
    assert killed.returncode == -signal.SIGKILL
    assert after_one_pass().reason == "relaunching"
    assert pane.send("and this", durable=True).outcome == "stored"
    assert pane.relaunch().ok
    assert after_one_pass().outcome == "delivered"
    assert "and this" in pane.peek()


def test_an_agent_that_exits_is_lost(pane):
    assert pane.exit().ok
    receipt = after_one_pass()
    assert (receipt.outcome, receipt.reason) == ("failed", "agent_gone")


def queued_as_its_agent_dies(pupil):
    pane = fm_deliver.launch("practice", name="api", message="SLOW 99")
    assert pane.wait("busy", timeout=20).ok
    assert pane.send("after that", id="kept", durable=True).outcome == "queued"
    assert after_one_pass().outcome == "queued"
    assert fm_deliver.stored_text("kept") == "after that"
    os.kill(pupil.running[0]["pid"], signal.SIGKILL)
    until(lambda: not pupil.running, "the agent to end")
    return pane


def test_a_queued_message_that_died_with_its_agent_follows_a_relaunch(pupil, monkeypatch):
    pupil.keep_a_log(monkeypatch, reader="WithoutTheQueue")
    assert queued_as_its_agent_dies(pupil).relaunch().ok
    assert after_one_pass().outcome == "delivered"
    assert "after that" in fm_deliver.attach("api").peek()


def test_without_a_log_its_owner_is_told(pupil):
    queued_as_its_agent_dies(pupil)
    assert after_one_pass().outcome == "unconfirmed"
    assert "message_unconfirmed" in [event.kind for event in fm_deliver.events()]
    assert fm_deliver.stored_text("kept") == "after that"


def test_one_that_another_conversation_may_have_taken_is_not_sent_again(
    pupil, monkeypatch, tmp_path
):
    # With a neighbour in the folder, the screen can't tell which log is this agent's.
    monkeypatch.setattr("fm_deliver.turns.alone.is_alone", lambda *_: False)
    old, new = tmp_path / "events", tmp_path / "new"
    new.touch()
    pupil.keep_a_log(monkeypatch, new)
    pane = fm_deliver.launch("practice")
    assert pane.ask("first").ok
    # As when a person begins a new conversation: the agent writes to the other log from now on.
    old.rename(new)
    shutil.copy(new, old)
    pane.key(*"SLOW", "Space", *"99")
    until(lambda: pane.read().text == "SLOW 99", "the person's message")
    pane.key("Enter")
    until(lambda: pane.read().activity == "busy", "its turn")
    assert pane.send("only once", id="kept", durable=True).outcome == "queued"
    os.kill(pupil.running[0]["pid"], signal.SIGKILL)
    until(lambda: not pupil.running, "the agent to end")
    assert pane.relaunch().ok
    assert after_one_pass().outcome == "unconfirmed"
    assert "only once" not in pupil.messages
