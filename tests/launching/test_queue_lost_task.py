"""A task that has gone in, and that the agent's conversation no longer has."""

from pathlib import Path

import pytest

import fm_deliver
from fm_deliver.control import queue
from fm_deliver.sending import turn_taking
from fm_deliver.sending.turn_taking import GO_ON
from tests.launching.test_queue import add, states, watching
from tests.support.practice_log import Log
from tests.support.waiting import until

TASK = "SLOW 600 one"


@pytest.fixture(autouse=True)
def no_background_watch(pupil, monkeypatch):
    monkeypatch.setattr(queue, "start_watch", lambda setup: None)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))  # For the log's reader.


@pytest.fixture
def api(pupil, monkeypatch):
    """It puts an interrupted prompt back in the composer."""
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
    assert "there is a draft in the input box" in api.queue_resume().detail
    assert api.read().text == f"{TASK}!"


def test_another_messages_turn_does_not_finish_it(api, pupil):
    assert api.interrupt(message="Not that.").prompt == "cleared"
    until(lambda: states() == [(TASK, "failed")], "the rest")
    assert fm_deliver.queue_list()[0].text == TASK
    assert pupil.messages == [TASK, "Not that.", "two"]


@pytest.mark.parametrize(("cause", "first"), [("context_full", []), ("login", [GO_ON])])
def test_a_clear_that_shows_only_with_the_next_message(pupil, monkeypatch, cause, first):
    pupil.keep_a_log(monkeypatch, reader="Failing")
    api, task, bound = (
        fm_deliver.launch("practice", name="api"),
        f"FAIL {cause}",
        turn_taking.bound_log,
    )
    monkeypatch.setattr(
        turn_taking,
        "bound_log",
        lambda *args: Log(str(pupil.other_log)) if GO_ON in pupil.messages else bound(*args),
    )
    add(task)
    with watching():
        until(lambda: states() == [(task, "held")], "the hold")
        assert api.queue_resume()
        until(lambda: len(pupil.messages) > 1 + len(first), "the task again")
    assert pupil.messages[1:-1] == first
    assert pupil.messages[-1].endswith(f"\n\n{task}")
