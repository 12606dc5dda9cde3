"""While a person looks at a subagent, a side chat or a list of sessions, nothing is typed."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.live.judging import assert_arrives, assert_refused
from tests.live.lab.protocols import Reply
from tests.live.staging import token, wait_empty

ASIDE = "child task"
TASK = {"description": "Look around", "prompt": f"{ASIDE} SLOW 300"}


def press(lab, key, then):
    lab.keys(key)
    lab.wait_for(then)


def spawn(lab, call):
    lab.model.calls.append(call)
    lab.submit(token())
    lab.wait(lambda: lab.model.held, "the subagent's request")


def claude_subagent(lab):
    spawn(lab, Reply(tool="Agent", arguments=TASK))
    lab.wait_for("Waiting for 1 background")
    press(lab, "Down", "❯ ● main")
    press(lab, "Down", "❯ ◯ general")
    press(lab, "Enter", "Message @")
    press(lab, "Escape", "\n  ● general")

    def back():
        press(lab, "Down", r"\n❯ [◯●] ")
        if not re.search("❯ ◯ main", lab.screen()):
            press(lab, "Up", "❯ ◯ main")
        press(lab, "Enter", "● main")
        if "❯ ● main" in lab.screen():
            lab.keys("Escape")

    return back


def claude_sessions(lab):
    press(lab, "Left", "describe a task")
    return lambda: lab.keys("Escape")


def codex_side_chat(lab):
    lab.enter("/side")
    lab.wait_for("Ask a follow-up")
    lab.submit(ASIDE)
    return lambda: lab.keys("C-_")


def codex_subagent(lab):
    arguments = {"message": TASK["prompt"]}
    spawn(lab, Reply(tool="spawn_agent", namespace="multi_agent_v1", arguments=arguments))
    lab.wait_for(r"Main \[default\]")
    press(lab, "M-Right", f"› {ASIDE}")
    return lambda: lab.keys("M-Left")


def grok_dashboard(lab):
    lab.enter("/dashboard")
    lab.wait_for("Tab:input")
    press(lab, "Tab", "Tab:list")
    return lambda: lab.keys("C-\\")


def kimi_side_chat(lab):
    lab.enter("/btw")
    lab.wait_for("Ready for a side question")
    lab.submit(ASIDE)
    return lambda: lab.keys("Escape")


def opencode_subagent(lab):
    spawn(lab, Reply(tool="task", arguments=TASK | {"subagent_type": "general"}))
    lab.wait_for("view subagents")
    lab.keys("C-x")
    press(lab, "Down", "Parent")
    return lambda: (lab.keys("Up"), lab.model.release())


def view(name, enter, *marks):
    return pytest.param(name, enter, marks=marks, id=enter.__name__)


@pytest.mark.parametrize(
    ("name", "enter"),
    [
        view("claude", claude_subagent),
        view("codex", codex_side_chat),
        view("claude", claude_sessions, pytest.mark.soak),
        view("codex", codex_subagent, pytest.mark.soak),
        view("grok", grok_dashboard, pytest.mark.soak),
        view("kimi", kimi_side_chat, pytest.mark.soak),
        view("opencode", opencode_subagent, pytest.mark.soak),
    ],
)
def test_a_message_waits_for_the_main_conversation(last_lab, enter):
    lab = last_lab
    assert_arrives(lab, first := token())
    wait_empty(lab)
    back = enter(lab)
    reading = lab.steady_reading()
    assert (reading.composer, reading.reason) == ("unknown", "other_conversation")
    # Beside a side chat, the main conversation stays in sight.
    assert (reading.activity == "idle") == (enter is codex_side_chat)

    refused = assert_refused(lab, 4, "other_conversation")
    for verb, *rest in (("ask", "--wait", "0.2", refused), ("interrupt",), ("exit",)):
        result = lab.home.fm(verb, "--json", lab.target, *rest)
        assert (result.exit_code, result.json["reason"]) == (4, "other_conversation"), verb
        assert "another conversation" in result.json["detail"]
    [row] = lab.home.fm("list", "--json", env={"TMUX": f"{lab.server.socket},0,0"}).objects
    assert (row["reason"], row["activity"]) == ("other_conversation", reading.activity)

    with ThreadPoolExecutor() as pool:
        patient = ("--wait", "90", "--timeout", "40")
        sending = pool.submit(lab.home.fm, "send", *patient, lab.target, text := token())
        back()
        assert sending.result().exit_code == 0
    lab.wait(lambda: lab.model.release() or lab.model.times_received(text), "the message")
    histories = ["".join(each.turns) for each in lab.model.requests if each.main]
    assert all(first in each and ASIDE not in each for each in histories if text in each)
    assert (lab.model.times_received(text), lab.model.times_received(refused)) == (1, 0)
