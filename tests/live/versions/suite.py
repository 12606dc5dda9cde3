"""What must work on every supported release. `python -m tests.live.versions` runs it.

A release is started once, and again only after a failure. The checks' names head the results.
"""

import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

import fm_deliver
from tests.live.judging import PATIENT, assert_arrives, assert_refused, model_gains
from tests.live.lab import Lab
from tests.live.lab.agent import CODEX_PACKAGES
from tests.live.lab.installation import release_folder
from tests.live.screens import PERMISSION, PICKER
from tests.live.staging import erase, token, wait_empty, wait_idle
from tests.live.test_steering import send_again
from tests.live.versions.releases import CHOSEN, Release

RELEASES = [Release.parse(word) for word in os.environ[CHOSEN].split()]
# Newer releases call this mode "manual", and still take its old name.
ARGS = {"claude": ["--permission-mode", "default"]}
QUEUES_SAFELY = {"claude", "codex", "pi"}
CHOICE = {
    "claude": "Yes",
    "codex": "Yes, proceed",
    "opencode": "Allow once",
    "pi": "fake-model-mini",
}


def start(stack, release):
    lab = stack.enter_context(Lab(release.name, autostart=False))
    if release.name == "codex":  # Each release installs its own daemon.
        shutil.rmtree(lab.home.path / CODEX_PACKAGES)
    program = lab.home.bin / release.name
    program.symlink_to(release_folder(*release) / "node_modules/.bin" / release.name)
    said = subprocess.check_output([program, "--version"], env=lab.agent.env, text=True)
    assert release.version in said.split()
    lab.agent.argv = [release.name, *ARGS.get(release.name, ())]
    lab.start()
    return lab


@pytest.fixture(scope="module", params=RELEASES, ids=str)
def running(request):
    """The release, and a list of its one session, if it has one."""
    with ExitStack() as stack:
        yield request.param, stack, []


@pytest.fixture
def agent(request, running):
    release, stack, kept = running
    lab = kept.pop() if kept else start(stack, release)
    failures = request.session.testsfailed
    yield lab
    if request.session.testsfailed > failures:
        print(lab.screen())
        stack.close()
    else:
        kept.append(lab)


@pytest.fixture
def pane(agent):
    with agent.home.as_user():
        yield fm_deliver.attach(agent.target)


def hold_turn(agent, pane, keyword):
    """Not every release shows a person that a turn runs, so only the model is asked."""
    assert pane.wait(timeout=60).ok
    agent.submit(f"{keyword} 120 {token()}")
    agent.wait(lambda: agent.model.held, "the model to hold the turn")
    agent.wait(lambda: pane.read().activity == "busy", "the turn to be read")


def test_send(agent):
    assert_arrives(agent, f"hello {token()}")


def test_long_messages(agent):
    for count, words in ((16, 1), (17, 1), (60, 5), (400, 8)):
        mark = token()
        assert_arrives(agent, "\n".join(f"{n} {mark}{' word' * words}" for n in range(count)))
    assert_arrives(agent, f"{'wide ' * 500}{token()}")


def test_state_in_a_turn(agent, pane):
    for keyword in ("SLOW", "STALL"):
        hold_turn(agent, pane, keyword)
        assert {agent.steady_reading().activity for _ in range(5)} == {"busy"}
        assert pane.wait(timeout=0.5).reason == "timed_out"
        assert pane.send(token(), when_busy="refuse", wait=0).reason == "busy"
        agent.model.release()
        assert pane.wait(timeout=60).ok
        wait_empty(agent)


def test_queue(agent, pane):
    policy = "auto" if agent.name in QUEUES_SAFELY else "force"
    for keyword in ("SLOW", "STALL"):
        hold_turn(agent, pane, keyword)
        with model_gains(agent, text := token()):
            receipt = pane.send(text, when_busy=policy, **PATIENT)
            assert (receipt.outcome, agent.model.times_received(text)) == ("queued", 0), receipt
            agent.model.release()


def test_ask(agent):
    question = f"LINES 120 {token()}"
    asked = agent.home.fm("ask", agent.target, question, "--json", "--timeout", "60").json
    assert (asked["reply"], asked["source"]) == (agent.model.long_replies[-1], "log")


def test_draft(agent):
    wait_empty(agent)
    agent.paste(draft := f"half a thought {token()}")
    agent.wait_for(draft)
    assert_refused(agent, 4, "draft")
    assert agent.steady_reading().text == draft
    erase(agent, draft)
    wait_empty(agent)


def test_dialog(agent, pane):
    """The permission dialog, or the list of models of an agent that never asks."""
    asks = agent.name in PERMISSION
    opener, words = (f"TOOL {token()}", PERMISSION[agent.name]) if asks else PICKER[agent.name]
    agent.enter(opener)
    agent.wait_for(words)
    assert agent.steady_reading().activity == "blocked"
    assert_refused(agent, 4, "dialog")
    assert not agent.agent.tool_ran
    answered = pane.answer(CHOICE[agent.name], timeout=30)
    assert answered.ok, answered
    assert pane.wait(timeout=60).ok
    assert agent.agent.tool_ran is asks


def test_interrupt(agent, pane):
    for keyword in ("SLOW", "STALL"):
        hold_turn(agent, pane, keyword)
        result = pane.interrupt(timeout=30)
        assert result.reason == "turn_ended", result
        agent.model.release()
        wait_idle(agent)
        assert agent.steady_reading().composer == "empty"
        send_again(agent)


def test_exit(agent, pane):
    assert pane.wait(timeout=60).ok
    left = pane.exit(timeout=60)
    assert left.ok, left
    agent.wait(agent.at_shell, "the shell")
    assert pane.read().activity == "gone"
