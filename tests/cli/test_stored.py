import pytest

import fm_deliver
from tests.support.command import report, run
from tests.support.waiting import until


@pytest.fixture
def draft(agent, shows):
    agent.type("draft")
    shows("draft")


def store(target, text, *options):
    receipt = report("send", "--durable", f"--id={text}", *options, target, text)
    assert receipt["outcome"] == "stored", receipt
    return receipt


def one_pass(code=0):
    result = run("watch", "--once", "--json")
    assert result.code == code, result
    return [(each["id"], each["outcome"], each["reason"]) for each in result.objects]


def test_a_durable_send_to_a_free_agent_goes_in_at_once(agent, tmux_target):
    first = report("send", "--durable", "--id=a", tmux_target, "hello")
    again = report("send", "--durable", "--id=a", tmux_target, "hello")
    assert (first["outcome"], again["replayed"]) == ("delivered", True)
    assert (one_pass(), agent.messages()) == ([], ["hello"])


def test_stored_messages_keep_their_order_through_repeats(agent, tmux_target, draft, emptied):
    assert store(tmux_target, "one")["reason"] == "draft"
    assert store(tmux_target, "two")["reason"] == "behind_stored"
    assert store(tmux_target, "one")["replayed"]
    assert one_pass() == []
    emptied()
    store(tmux_target, "three")
    assert [id for id, *_ in one_pass()] == ["one", "two", "three"]
    assert agent.messages() == ["one", "two", "three"]


@pytest.fixture
def emptied(agent, tmux_target):
    def clear():
        agent.clear()
        pane = fm_deliver.attach(tmux_target)
        until(lambda: pane.read().composer == "empty", "an empty composer")

    return clear
