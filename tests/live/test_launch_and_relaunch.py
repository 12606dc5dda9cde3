"""Real agents are launched and replaced. The judge is the history that the model receives."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import fm_deliver
from fm_deliver.places.find import locate
from fm_deliver.places.setup import Setup
from tests.live.lab import Agent, Home, Lab
from tests.live.lab.recipes import RECIPES
from tests.live.lab.waiting import wait_until
from tests.live.tiers import in_ci

KILLED = Path(__file__).parents[1] / "support" / "killed_relaunch.py"


@contextmanager
def user_of(kind, **options):
    """The caller's environment, which `launch` passes on, leads the agent to the fake model."""
    with Home() as home, Agent(kind, home, **options) as agent, home.as_user(**agent.env):
        yield agent


def launch(agent, name, **options):
    pane = fm_deliver.launch(agent.name, name=name, cwd=agent.cwd, args=agent.argv[1:], **options)
    if agent.asks_for_trust:
        assert pane.launched.reason == "dialog", pane.peek()
        dialog = pane.launched.dialog
        assert pane.answer(dialog.choices[dialog.selected]).ok
        agent.asks_for_trust = False
    else:
        assert pane.launched.ok, (pane.launched, pane.peek())
    return pane


def history_after(agent, name, text):
    """The words of ours in the request that `text` causes, once its turn has ended."""
    pane = fm_deliver.attach(name)
    reply = pane.ask(text, wait=60, timeout=60)
    assert reply.ok, (reply, pane.peek())
    turns = wait_until(lambda: agent.model.times_received(text) and agent.model.turns(), text)
    return [word for turn in turns for word in turn.split() if word.startswith("word-")]


@in_ci("claude", "codex", "pi", argument="kind")
def test_a_resumed_agent_has_its_own_history_and_not_a_newer_twins(kind):
    with user_of(kind) as agent:
        pane = launch(agent, "ours")
        assert history_after(agent, "ours", "word-one") == ["word-one"]
        twin = launch(agent, "twin")
        assert history_after(agent, "twin", "word-twin") == ["word-twin"]
        assert twin.exit(timeout=60).ok

        result = pane.relaunch(resume=True)

        assert (result.outcome, result.name) == ("done", "ours"), (result, pane.peek())
        assert history_after(agent, "ours", "word-two") == ["word-one", "word-two"]


@pytest.mark.soak
@pytest.mark.parametrize("kind", RECIPES)
def test_an_agent_that_exited_or_crashed_is_resumed_and_an_empty_one_is_not_stopped(kind):
    with user_of(kind) as agent:
        pane = launch(agent, "ours")
        assert pane.relaunch(resume=True).reason == "no_session"
        said = history_after(agent, "ours", "word-first")
        for word, end in (("word-exit", fm_deliver.Pane.exit), ("word-crash", crash)):
            assert end(pane).ok
            result = pane.relaunch(resume=True)
            assert result.ok, (result, pane.peek())
            said.append(word)
            assert history_after(agent, "ours", word) == said


def crash(pane):
    os.killpg(os.getpgid(locate(Setup(), pane.target).look().occupant.pid), signal.SIGKILL)
    return pane.wait("gone", timeout=30)


@pytest.mark.soak
@pytest.mark.parametrize("kind", RECIPES)
def test_a_chosen_model_and_a_first_message_arrive_and_two_resumes_may_follow(kind):
    model = {"gemini": "gemini-2.5-flash", "opencode": "lab/fake-model", "pi": "fake-model-mini"}
    chosen = model.get(kind, "fake-model")
    with user_of(kind) as agent:
        pane = launch(agent, "ours", model=chosen)
        assert pane.relaunch(message="word-one").receipt.ok
        assert pane.wait("idle", timeout=60).ok
        for _ in range(2):
            result = pane.relaunch(resume=True)
            assert result.ok, (result, pane.peek())
        assert history_after(agent, "ours", "word-two") == ["word-one", "word-two"]
        request = next(r for r in reversed(agent.model.requests) if r.main)
        assert chosen.removeprefix("lab/") in request.body.get("model", request.path)


def test_claude_started_by_a_person_is_relaunched_as_codex():
    with Lab("claude", autostart=False) as lab, Agent("codex", lab.home) as codex:
        lab.start("env", f"LAB_API_KEY={codex.env['LAB_API_KEY']}")
        ask = ("--as", "codex", "--message", "word-codex", "--json", "--", *codex.argv[1:])

        done = lab.home.fm("relaunch", lab.target, *ask)

        assert (done.exit_code, done.json["harness"]) == (0, "codex"), (done, lab.screen())
        lab.wait(lambda: codex.model.times_received("word-codex") == 1, "the message")
        assert lab.model.turns() == []


@pytest.mark.soak
@pytest.mark.parametrize(("kind", "option"), [("pi", "--offline"), ("kimi", "--yolo")])
def test_hidden_arguments_are_asked_for_only_if_there_were_some(kind, option):
    for args, reason in (([option], "bad_argument"), ([], "ready")):
        with Lab(kind, autostart=False) as lab:
            lab.agent.argv += args
            lab.start()
            done = lab.home.fm("relaunch", lab.target, "--json")
            assert done.json["reason"] == reason, (done, lab.screen())
            assert lab.read().composer == "empty"


def test_a_trust_dialog_is_reported_with_the_target_and_left_open():
    with user_of("claude", trust_dialog=True) as agent:
        done = agent.home.fm("launch", "claude", "--message", "word-one", env=agent.env)

        assert done.exit_code == 4, done
        assert "trust dialog" in done.stderr
        pane = fm_deliver.attach(done.stdout.strip())
        assert wait_until(lambda: pane.read().dialog, "the dialog").kind == "trust"
        assert agent.model.turns() == []


@pytest.mark.soak
def test_a_killed_resume_is_finished_by_running_it_again():
    with user_of("claude") as agent:
        pane = launch(agent, "ours")
        said = history_after(agent, "ours", "word-first")
        for step in range(20):
            command = [sys.executable, KILLED, str(step), "relaunch", "ours", "--resume"]
            if (code := subprocess.run(command, timeout=120).returncode) == 0:
                break
            assert code == -signal.SIGKILL
            again = agent.home.fm("relaunch", "ours", "--resume")
            assert again.exit_code == 0, (step, again, pane.peek())
            said.append(f"word-{step}")
            assert history_after(agent, "ours", said[-1]) == said
        assert (code, step >= 7) == (0, True)
