"""Dialogs that no harness lists get no key, and the reason says why."""

import json
import shlex

import pytest

from tests.live.judging import assert_arrives, assert_refused
from tests.live.lab import Lab
from tests.live.lab.protocols import Reply
from tests.live.lab.session import START_TIMEOUT
from tests.live.staging import press_until_gone, token, wait_idle

QUESTION = {
    "question": "Which colour?",
    "header": "Colour",
    "multiSelect": False,
    "options": [{"label": name, "description": f"Paint it {name}"} for name in ("red", "blue")],
}
NEW_CODEX = {"latest_version": "9.0.0", "last_checked_at": "2999-01-01T00:00:00Z"}
# The agent, the files that differ from its usual home, more arguments, and words in the dialog.
AT_START = {
    "sign-in": ("codex", {".codex/config.toml": ""}, (), r"Sign in with"),
    "update-chooser": (
        "codex",
        {".codex/version.json": json.dumps(NEW_CODEX)},
        ("-c", "check_for_update_on_startup=true"),
        r"Skip until next version",
    ),
}


def assert_left_open(lab, words):
    lab.wait_for(words, START_TIMEOUT)
    lab.steady_reading()
    assert_refused(lab, 4, "dialog")
    lab.wait_for(words)


@pytest.mark.parametrize("case", AT_START)
def test_at_start(case):
    name, files, args, words = AT_START[case]
    # Codex offers an update only when it knows how it was installed.
    with Lab(name, args=args, env={"CODEX_MANAGED_BY_NPM": "1"}, autostart=False) as lab:
        lab.home.write(files)
        lab.type(shlex.join(lab.agent.argv) + "\r")
        assert_left_open(lab, words)
        assert not lab.model.turns()


@pytest.mark.parametrize("name", ["claude"])
def test_question_picker(lab):
    lab.model.calls.append(Reply(tool="AskUserQuestion", arguments={"questions": [QUESTION]}))
    lab.submit(token())
    assert_left_open(lab, "Paint it blue")
    press_until_gone(lab, "Escape", "Paint it blue")
    wait_idle(lab)
    assert_arrives(lab, token())


@pytest.mark.parametrize("name", ["claude"])
def test_plan_picker(last_lab):
    last_lab.model.calls += [
        Reply(tool=f"{verb}PlanMode", arguments={}) for verb in ("Enter", "Exit")
    ]
    last_lab.submit(token())
    assert_left_open(last_lab, r"❯ 1\. Yes")
