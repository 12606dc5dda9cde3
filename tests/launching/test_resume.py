"""`relaunch --resume` once the agent has ended."""

import json
import os
import signal
import time

import pytest

import fm_deliver
from tests.support.waiting import until


@pytest.fixture
def other_log(pupil, tmp_path, monkeypatch):
    path = tmp_path / "neighbour" / "events"
    path.parent.mkdir()
    pupil.keep_a_log(monkeypatch, path)
    return path


def a_stranger_speaks(log):
    log.write_text(json.dumps({"event": "message", "text": "x", "time": time.time()}) + "\n")


def crash(pupil, pane):
    os.kill(pupil.running[0]["pid"], signal.SIGKILL)
    until(lambda: pane.read().activity == "gone")


@pytest.mark.parametrize("by_hand", [False, True])
def test_after_exit_a_newer_conversation_is_not_taken(pupil, other_log, tmp_path, by_hand):
    pane = fm_deliver.attach(pupil.start_by_hand()) if by_hand else fm_deliver.launch("practice")
    assert pane.ask("hello").ok
    assert pane.exit().ok
    a_stranger_speaks(other_log)
    result = pane.relaunch(resume=True)
    assert result.ok, (result, pane.peek())
    assert [start["args"] for start in pupil.running] == [["--resume", tmp_path.name]]


def test_after_a_crash_it_is_resumed_unless_it_may_have_moved_on(pupil, other_log, tmp_path):
    pane = fm_deliver.launch("practice", message="hello")
    crash(pupil, pane)
    assert pane.relaunch(resume=True).session == tmp_path.name
    assert pane.ask("again").ok
    a_stranger_speaks(other_log)
    crash(pupil, pane)
    assert (pane.relaunch(resume=True).reason, pupil.running) == ("no_session", [])


def test_another_command_leaves_the_conversation_unsure(pupil, other_log, monkeypatch):
    # With a neighbour in the folder, the screen can't tell which log is this agent's.
    monkeypatch.setattr("fm_deliver.turns.alone.is_alone", lambda *_: False)
    pane = fm_deliver.launch("practice")
    assert pane.ask("hello").ok
    assert pane.send("/help", command=True).ok
    assert (pane.relaunch(resume=True).reason, len(pupil.starts)) == ("no_session", 1)


def test_an_id_is_replayed_only_to_the_conversation_that_had_it(pupil, other_log):
    pane = fm_deliver.launch("practice")
    assert pane.ask("first", id="k").ok
    assert pane.relaunch(resume=True).ok
    assert pane.send("first", id="k").replayed
    assert pane.relaunch().ok
    assert pane.ask("second").ok
    assert pane.relaunch(resume=True).ok
    assert pane.send("first", id="k").reason == "pane_replaced"
