"""A task that is interrupted so early that the agent puts it back in the composer."""

from pathlib import Path

import pytest

import fm_deliver
from fm_deliver.control import queue
from tests.launching.test_queue import add, states, watching
from tests.support.waiting import until

TASK = "SLOW 600 one"


@pytest.fixture
def api(pupil, monkeypatch):
    monkeypatch.setattr(queue, "start_watch", lambda setup: None)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))  # For the log's reader.
    pupil.keep_a_log(monkeypatch, reader="Withdrawing")
    pane = fm_deliver.launch("practice", name="api", args=["--gives-back"])
    add(TASK, "two")
    with watching():
        until(lambda: states()[0][1] == "running", "the first task")
        yield pane


def press(pupil, *keys):
    pupil.server.run("send-keys", "-t", pupil.running[-1]["env"]["TMUX_PANE"], *keys)


def test_resume_gives_it_again_and_leaves_an_edited_one_alone(api, pupil):
    press(pupil, "Escape")
    until(lambda: states()[0][1] == "held", "the hold")
    assert "draft" not in api.queue_resume().detail
    until(lambda: pupil.messages == [TASK, TASK] and states()[0][1] == "running", "the task")
    press(pupil, "Escape")
    until(lambda: states()[0][1] == "held", "the second hold")
    press(pupil, "!")
    until(lambda: api.read().text == f"{TASK}!", "the edit")
    assert "a draft is in its way" in api.queue_resume().detail
    assert api.read().text == f"{TASK}!"


def test_another_messages_turn_does_not_finish_it(api, pupil):
    assert api.interrupt(message="Not that.").prompt == "cleared"
    until(lambda: states() == [(TASK, "failed")], "the rest")
    assert fm_deliver.queue_list()[0].text == TASK
    assert pupil.messages == [TASK, "Not that.", "two"]
