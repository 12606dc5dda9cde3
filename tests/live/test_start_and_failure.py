"""A message to an agent that is still loading, and one whose turn dies at once."""

import pytest

import fm_deliver
from tests.live.judging import PATIENT
from tests.live.lab import AGENTS, Agent, Home
from tests.live.lab.waiting import wait_until
from tests.live.staging import token


# Kimi always starts at its trust dialog.
@pytest.mark.parametrize("name", [name for name in AGENTS if name != "kimi"])
def test_a_message_sent_at_start_is_waited_for(name):
    with (
        Home() as home,
        Agent(name, home) as agent,
        home.as_user(),
        fm_deliver.spawn(agent.argv, env=agent.env, cwd=agent.cwd) as pane,
    ):
        receipt = pane.send(text := token(), wait=120, timeout=30)
        assert receipt.exit_code == 0, (receipt, pane.peek())
        wait_until(lambda: agent.model.turns(), "the message", 60, show=pane.peek)
        assert agent.model.turns() == [text]


@pytest.mark.parametrize("status", [401, 429])
@pytest.mark.parametrize("name", ["claude", "codex", "pi", "grok", "opencode"])
def test_a_turn_that_fails_at_once_was_still_delivered(last_lab, status):
    lab = last_lab
    receipt = lab.send(text := f"FAIL {status} {token()}", **PATIENT)
    assert receipt.outcome == "delivered", (receipt, lab.screen())
    lab.wait(lambda: lab.model.times_received(text), "the refused request")
    assert lab.model.times_received(text) == 1
    lab.settle(limit=1)
    print(lab.screen(), lab.read())
