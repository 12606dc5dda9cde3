"""`fm-send --key Escape` is one press, and leaves the way free for the next message."""

import pytest

from fm_deliver.crew import keys
from fm_deliver.crew.tasks import find_task
from fm_deliver.places.setup import Setup
from tests.support.waiting import until

PROMPT = "SLOW 600 sort the list"


@pytest.fixture
def escape(home, crewmate, agent):
    assert crewmate.send(PROMPT).ok
    until(lambda: crewmate.read().activity == "busy", "the turn")
    agent.give_back()
    return lambda: keys.press(Setup(), home, find_task(home, "t1"), "Escape")


def test_a_prompt_that_comes_back_does_not_keep_the_next_message_out(escape, crewmate, agent):
    assert escape() is None
    assert agent.status().composer == ""
    assert crewmate.send("Do this instead.", wait=0).outcome == "delivered"


def test_what_a_person_types_meanwhile_is_left_and_reported(escape, agent):
    agent.on("after_key", "type", "s")
    assert "was left there" in escape()
    assert agent.status().composer == f"{PROMPT}s"
