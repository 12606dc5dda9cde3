"""The same sends, by the same rules, wherever the agent lives. One agent serves each pair."""

import pytest

from tests.live.judging import assert_arrives, assert_refused, model_gains
from tests.live.lab.elsewhere import LabElsewhere
from tests.live.screens import PERMISSION, PICKER
from tests.live.staging import close_picker, reject_dialog, token, wait_idle
from tests.support.multiplexers import every_multiplexer

MESSAGES = (
    "First line\n\n  second line, indented\nthird line",
    "-n starts with a dash; has a literal \\n in it;",
    "日本語のメッセージ、中文消息，한국어",
)


def assert_draft_is_kept(lab):
    lab.paste(draft := f"my own words {token()}")
    lab.wait_for(draft)
    assert_refused(lab, 4, "draft", "unproven_draft")
    with model_gains(lab, draft):
        lab.keys("Enter")


def assert_dialog_is_left_alone(lab):
    if lab.name in PERMISSION:
        lab.submit(f"TOOL {token()}")
        lab.wait_for(PERMISSION[lab.name])
        text = assert_refused(lab, 4, "dialog")
        lab.wait_for(PERMISSION[lab.name])
        reject_dialog(lab)
    else:
        command, words = PICKER[lab.name]
        lab.enter(command)
        lab.wait_for(words)
        text = assert_refused(lab, 4, "dialog")
        lab.wait_for(words)
        close_picker(lab)
    wait_idle(lab)
    lab.submit(token())
    assert not lab.agent.tool_ran
    assert not lab.model.times_received(text)


@pytest.mark.parametrize("name", ["claude", "codex", "pi", "grok", "opencode"])
@pytest.mark.parametrize("multiplexer", every_multiplexer())
def test_three_deliveries_a_draft_and_a_dialog(multiplexer, name):
    with LabElsewhere(name, multiplexer) as lab:
        for message in MESSAGES:
            assert_arrives(lab, message)
        assert_draft_is_kept(lab)
        assert_dialog_is_left_alone(lab)
