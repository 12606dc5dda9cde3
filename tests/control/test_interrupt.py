import pytest

from fm_deliver.places.locks import pane_lock
from tests.support.waiting import until


@pytest.fixture
def working(pty_pane):
    assert pty_pane.send("SLOW 600 sort the list").ok
    until(lambda: pty_pane.read().activity == "busy", "the turn")
    return pty_pane


def test_one_key_ends_the_turn_and_an_idle_agent_gets_none(agent, working):
    assert [working.interrupt().reason for _ in range(2)] == ["turn_ended", "already_idle"]
    assert (agent.interruptions(), agent.keys()) == (1, ["Enter", "Escape"])


def test_a_prompt_that_comes_back_is_cleared(agent, working):
    agent.give_back()
    assert working.interrupt().prompt == "cleared"
    assert agent.status().composer == ""


@pytest.mark.parametrize(
    ("moment", "typed", "left"),
    [
        ("before_key", "SLOW 600", "SLOW 600"),
        ("after_key", "s", "SLOW 600 sort the lists"),
    ],
)
def test_what_a_person_types_meanwhile_is_left(agent, working, moment, typed, left):
    agent.give_back()
    agent.on(moment, "type", typed)
    assert working.interrupt().prompt == "left"
    assert agent.status().composer == left


def test_a_draft_stays_even_if_it_repeats_the_prompt(agent, working):
    agent.type("SLOW 600 sort the list")
    until(lambda: working.read().composer == "pending", "the draft")
    assert working.interrupt().reason == "turn_ended"
    assert agent.status().composer == "SLOW 600 sort the list"


def test_a_queued_message_that_starts_the_next_turn_is_not_interrupted(agent, working):
    assert working.send("SLOW 600 next").outcome == "queued"
    result = working.interrupt()
    assert (result.reason, result.queue, result.activity) == ("turn_ended", "sent", "busy")
    assert agent.interruptions() == 1


def test_a_queued_message_that_comes_back_is_left_even_if_it_repeats_the_prompt(agent, working):
    agent.give_back()
    assert working.send("SLOW 600 sort the list").outcome == "queued"
    assert working.interrupt().queue == "returned"
    assert agent.status().composer == "SLOW 600 sort the list"


def test_a_dialog_is_not_answered(agent, working):
    agent.open_dialog()
    until(lambda: working.read().dialog, "the dialog")
    result = working.interrupt()
    assert (result.outcome, result.reason, agent.keys()) == ("deferred", "dialog", ["Enter"])


def test_a_stalled_agent_is_unconfirmed_after_one_key(agent, working):
    agent.stall()
    result = working.interrupt(timeout=0.3)
    agent.resume()
    assert (result.outcome, result.reason) == ("unconfirmed", "no_effect")
    assert agent.keys() == ["Enter", "Escape"]


def test_every_verb_waits_for_the_panes_lock(agent, working):
    with pane_lock(working.full_target, 0):
        results = [
            working.interrupt(timeout=0.05),
            working.exit(timeout=0.05),
            working.answer("Yes", timeout=0.05),
        ]
    assert {(each.outcome, each.reason) for each in results} == {("deferred", "locked")}
    assert agent.keys() == ["Enter"]
