"""What must work on every agent. `python -m tests.live.agents` runs it.

An agent is started once for most cases, again after a failure, and once more by `launch`.
"""

import os
import random
from contextlib import ExitStack

import pytest

import fm_deliver
from fm_deliver.places.setup import Setup
from tests.live import test_dialog_race, test_launch_and_relaunch, test_leaving_agents
from tests.live.agents.__main__ import CHOSEN
from tests.live.judging import PATIENT, assert_arrives, assert_refused, model_gains
from tests.live.lab import Lab
from tests.live.staging import hold_turn, permission_words, token, wait_empty, wait_idle


@pytest.fixture(scope="module", params=os.environ[CHOSEN].split())
def running(request):
    """The agent's name, and a list of its one session, if it has one."""
    with ExitStack() as stack:
        yield request.param, stack, []


@pytest.fixture
def agent(request, running):
    name, stack, kept = running
    lab = kept.pop() if kept else stack.enter_context(Lab(name))
    failures = request.session.testsfailed
    yield lab
    if request.session.testsfailed > failures or lab.at_shell():
        print(lab.screen())
        stack.close()
    else:
        kept.append(lab)


@pytest.fixture
def pane(agent):
    with agent.home.as_user():
        yield fm_deliver.attach(agent.target)


def rules_of(agent):
    with agent.home.as_user():
        return Setup().registry.harness(agent.name)


def test_short_long_and_multi_line(agent):
    assert_arrives(agent, f"hello {token()}")
    assert_arrives(agent, f"first {token()}\n\n  third")
    assert_arrives(agent, "\n".join(f"{n} {token()} and some words" for n in range(200)))
    assert_arrives(agent, f"{'wide ' * 500}{token()}")


def test_writing_systems(agent):
    assert_arrives(agent, f"Grüße Привет 你好 こんにちは 안녕 {token()}")
    assert_arrives(agent, f"مرحبا שלום नमस्ते สวัสดี 👩‍💻 {token()}")


def test_text_like_a_command(agent):
    """It arrives as text. Only a shell's or a listed command may be refused, with nothing typed."""
    for start in ("/tmp is full", "/help me", "!touch ran"):
        text = f"{start} {token()}"
        receipt = agent.send(text, **PATIENT)
        if receipt.ok:
            agent.wait(lambda text=text: agent.model.times_received(text), "the message")
            wait_idle(agent)
        else:
            assert start != "/tmp is full", receipt
            assert (receipt.outcome, text in agent.screen()) == ("failed", False), receipt
        wait_empty(agent)
    assert not (agent.home.project / "ran").exists()


def test_a_lone_word_is_no_command(agent):
    for word in ("exit", "quit", "help"):
        receipt = agent.send(word, **PATIENT)
        if receipt.reason != "unsafe_text":
            assert receipt.ok, receipt
            agent.wait(lambda word=word: word in "".join(agent.model.turns()[-1:]), "the message")
            wait_idle(agent)
        wait_empty(agent)


def test_draft(agent):
    wait_empty(agent)
    agent.paste(draft := f"half a thought {token()}")
    agent.wait_for(draft)
    assert_refused(agent, 4, "draft")
    assert agent.steady_reading().text == draft
    agent.settle()
    with model_gains(agent, draft):
        agent.keys("Enter")


@pytest.mark.parametrize("answer", ["--no", "--yes"])
def test_dialog(agent, pane, answer):
    words = permission_words(agent)
    agent.agent.forget_tool()
    agent.submit(f"TOOL {token()}")
    agent.wait_for(words)
    assert agent.steady_reading().activity == "blocked"
    assert_refused(agent, 4, "dialog")
    assert not agent.agent.tool_ran
    answered = agent.home.fm("answer", agent.target, answer, "--timeout", "30")
    assert answered.exit_code == 0, answered
    assert agent.steady_reading().dialog is None
    assert pane.wait(timeout=60).reason != "timed_out"
    wait_empty(agent)
    assert agent.agent.tool_ran is (answer == "--yes")


def test_mid_turn(agent, pane):
    """The message is queued if the harness calls that safe, and else deferred. The turn goes on."""
    hold_turn(agent)
    assert agent.steady_reading().activity == "busy"
    if rules_of(agent).submit.mid_turn:
        receipt = pane.send(text := token(), **PATIENT)
        assert (receipt.outcome, agent.model.times_received(text)) == ("queued", 0), receipt
    else:
        text = assert_refused(agent, 4, "busy")
    assert agent.steady_reading().activity == "busy"
    agent.model.release()
    if not rules_of(agent).submit.mid_turn:
        assert pane.send(text, **PATIENT).ok
    agent.wait(lambda: agent.model.times_received(text), "the message")
    wait_idle(agent)
    assert agent.model.times_received(text) == 1


def test_interrupt(agent, pane):
    hold_turn(agent)
    result = pane.interrupt(timeout=30)
    assert result.reason == "turn_ended", result
    agent.model.release()
    wait_empty(agent)
    text = token()
    assert pane.send(text, **PATIENT).ok
    agent.wait(lambda: agent.model.times_received(text), "the next message")
    wait_idle(agent)


def test_ask_reply_and_a_failed_turn(agent):
    fm, limit = agent.home.fm, ("--json", "--timeout", "60")
    asked = fm("ask", agent.target, f"LINES 60 {token()}", *limit).json
    assert asked["reason"] == "replied", asked["detail"]
    assert (asked["reply"], asked["source"]) == (agent.model.long_replies[-1], "log")
    assert fm("reply", agent.target, "--json").json["reply"] == asked["reply"]
    failed = fm("ask", agent.target, f"FAIL 401 {token()}", *limit)
    assert failed.json["reason"] == "turn_failed", failed


def test_quitting(agent):
    assert agent.read().harness == agent.name
    wait_empty(agent)
    test_leaving_agents.race(agent, random.Random(agent.name))


def test_launch_and_exit(running):
    with test_launch_and_relaunch.user_of(running[0]) as agent:
        pane = test_launch_and_relaunch.launch(agent, "ours")
        assert pane.read().harness == agent.name
        left = pane.exit(timeout=60)
        assert left.ok, left


@pytest.mark.soak
def test_thirty_sends_raced_against_a_dialog(agent, report):
    assert_arrives(agent, "hello")
    report(test_dialog_race.race(agent, 30))
