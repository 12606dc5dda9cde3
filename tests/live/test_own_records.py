"""The agent's own records say what it is doing, however its screen is drawn."""

import re
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import pytest

import fm_deliver
from fm_deliver import LastTurn
from tests.live.judging import PATIENT
from tests.live.lab import AGENTS, Lab
from tests.live.staging import press_until_gone, token
from tests.live.tiers import in_ci

TURN = "SLOW 8"
EXPIRED = [(name, 401, "login") for name in AGENTS]
# OpenCode compacts and tries again without end.
FULL = [(name, 400, "context_full") for name in AGENTS if name != "opencode"]


def remove_busy_marks(lab):
    rules = tomllib.loads((files("fm_deliver_harnesses") / f"{lab.name}.toml").read_text())
    never = "".join(f"{mark} = {{ pattern = '(?!)' }}\n" for mark in rules["activity"]["busy"])
    lab.home.write({f".config/fm-deliver/harnesses/{lab.name}.toml": f"[activity.busy]\n{never}"})


def fm(lab, command, *args):
    return lab.home.fm(command, lab.target, "--json", *args).json


def last_turn(lab):
    return lab.wait(lambda: lab.read().last_turn, "the end of the turn", 90)


def check_a_turn(lab):
    lab.wait(lambda: lab.model.held, "a held turn", 60)
    lab.wait(lambda: lab.read().activity == "busy" or not lab.model.held, "the log")
    with lab.home.as_user():
        screen = fm_deliver.attach(lab.target).peek(styled=True)
        assert fm_deliver.classify(screen, harness=lab.name).activity != "busy"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(lambda: (fm(lab, "wait", "--timeout", "60"), lab.model.held))
        states = []
        while lab.model.held:
            state = fm(lab, "state")
            if lab.model.held:
                states.append((state["activity"], state["source"], state["last_turn"]))
        waited, held_then = waiting.result()
    assert states and set(states) == {("busy", "log", None)}
    assert (waited["outcome"], waited["source"], held_then) == ("done", "log", 0)
    state = fm(lab, "state")
    assert (state["activity"], state["last_turn"]["outcome"]) == ("idle", "finished")
    asked = [request for request in lab.model.requests if request.main][-1]
    assert state["model"].removeprefix("lab/") in asked.body.get("model", asked.path)
    assert state["context_tokens"] == 10


@in_ci("pi")
def test_state_and_wait_need_no_busy_mark_and_no_message_of_ours(name):
    with Lab(name) as lab:
        remove_busy_marks(lab)
        lab.submit(f"{TURN} {token()}")
        check_a_turn(lab)


@pytest.mark.soak
@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_plans_limit_says_when_it_ends(name):
    plan = {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy-token-for-the-fake-model"}
    with Lab(name, env=plan) as lab:
        lab.model.fail(429, resets_at=(ends := int(time.time()) + 7200))
        assert lab.send(token(), **PATIENT)
        assert last_turn(lab) == LastTurn(outcome="failed", cause="rate_limit", retry_at=ends)
        row = lab.home.fm("list", "--json", env={"TMUX": f"{lab.server.socket},0,0"}).json
        assert row["last_turn"] == {"outcome": "failed", "cause": "rate_limit", "retry_at": ends}


@pytest.mark.soak
@pytest.mark.parametrize(("name", "status", "cause"), [*EXPIRED, *FULL])
def test_why_a_turn_failed(last_lab, status, cause):
    last_lab.model.fail(status)
    assert last_lab.send(token(), **PATIENT)
    assert last_turn(last_lab) == LastTurn(outcome="failed", cause=cause)


@pytest.mark.soak
def test_claude_is_followed_into_the_background_and_not_relaunched_there():
    with Lab("claude") as lab:
        first = fm(lab, "ask", token())
        assert first["reason"] == "replied"
        lab.keys("Left")
        lab.wait_for("describe a task for a new session")
        lab.wait(lambda: _has_moved(lab), "the move", 60)
        press_until_gone(lab, "Escape", "describe a task for a new session")
        assert lab.send(f"FAIL 401 {token()}", **PATIENT)
        assert last_turn(lab) == LastTurn(outcome="failed", cause="login")
        assert fm(lab, "relaunch", "--resume")["reason"] == "unsupported"
        assert lab.steady_reading().composer == "empty"


def _has_moved(lab):
    runs = "".join(path.read_text() for path in lab.home.path.glob(".claude/sessions/*.json"))
    job = re.search(r'"parkedJobId":("\w+")', runs)
    return job and f'"jobId":{job[1]}' in runs


@pytest.mark.soak
def test_codex_resumes_after_an_earlier_prompt_was_edited():
    with Lab("codex") as lab:
        for text in ("the first prompt", "the second prompt"):
            assert fm(lab, "ask", text)["reason"] == "replied"
        lab.keys("Escape")
        lab.wait_for("(?i)esc again")
        lab.keys("Escape")
        lab.wait(lambda: lab.read().composer != "empty", "the earlier prompts")
        lab.keys("Enter")
        lab.wait(lambda: lab.read().text == "the second prompt", "the prompt to edit")
        lab.submit(" edited")
        assert last_turn(lab).outcome == "finished"
        relaunched = fm(lab, "relaunch", "--resume")
        assert relaunched["outcome"] == "done", (relaunched, lab.screen())
        assert fm(lab, "ask", "again")["reason"] == "replied"
        assert lab.model.turns()[-3:] == ["the first prompt", "the second prompt edited", "again"]


@pytest.mark.soak
def test_a_relaunch_keeps_the_model_that_a_person_changed_to():
    with Lab("claude", args=("--model", "opus")) as lab:
        assert lab.send("/model sonnet", command=True, **PATIENT)
        assert fm(lab, "ask", token())["reason"] == "replied"
        assert fm(lab, "relaunch")["outcome"] == "done"
        assert fm(lab, "ask", token())["reason"] == "replied"
        assert "sonnet" in [r.body["model"] for r in lab.model.requests if r.main][-1]
