"""Where sending would do harm, nothing is typed and the reason names the cause."""

import signal

import pytest

from tests.live.judging import (
    PATIENT,
    assert_arrives,
    assert_nothing_was_left,
    assert_refused,
    model_gains,
)
from tests.live.lab import AGENTS, Lab
from tests.live.lab.model import TOOL_COMMAND
from tests.live.screens import PERMISSION, PICKER, PLACEHOLDER
from tests.live.staging import (
    close_picker,
    hold_turn,
    reject_dialog,
    token,
    wait_idle,
)

HAS_TRUST_DIALOG = [name for name in AGENTS if name != "opencode"]
SUSPENDS_ON_CTRL_Z = {"claude", "codex", "pi", "opencode"}


def write_draft(lab, draft):
    first_line = draft.partition("\n")[0]
    lab.paste(first_line)
    # A placeholder may show the same words before the agent has read the paste.
    lab.wait(lambda: first_line in lab.screen() and lab.read().composer == "pending", "the draft")
    for _ in range(draft.count("\n")):
        lab.keys("C-j")
    lab.settle(quiet=0.15, limit=0.5)


def assert_draft_is_intact(lab, draft):
    with model_gains(lab, draft):
        lab.keys("Enter")


@pytest.mark.parametrize("ending", ["", "\n\n"], ids=["one-line", "ending-in-a-blank-line"])
def test_draft(lab, ending):
    write_draft(lab, draft := f"my own words {token()}{ending}")
    assert_refused(lab, 4, "draft")
    assert_draft_is_intact(lab, draft)


def test_draft_in_a_small_light_pane(cramped_lab):
    write_draft(cramped_lab, draft := f"mine {token()}")
    assert_refused(cramped_lab, 4, "draft")
    assert_draft_is_intact(cramped_lab, draft)


@pytest.mark.parametrize("name", PLACEHOLDER)
def test_draft_worded_like_the_placeholder(lab):
    write_draft(lab, draft := PLACEHOLDER[lab.name])
    assert_refused(lab, 4, "draft")
    assert_draft_is_intact(lab, draft)


def test_draft_typed_mid_turn(lab):
    lab.model.replies.append(reply := token())
    hold_turn(lab)
    write_draft(lab, draft := f"meanwhile {token()}")
    assert_refused(lab, 4, "draft")
    lab.model.release()
    lab.wait_for(reply)
    wait_idle(lab)
    assert_draft_is_intact(lab, draft)


@pytest.mark.parametrize("name", PERMISSION)
def test_permission_dialog(lab):
    lab.submit(f"TOOL {token()}")
    lab.wait_for(PERMISSION[lab.name])
    text = assert_refused(lab, 4, "dialog")
    lab.wait_for(PERMISSION[lab.name])
    reject_dialog(lab)
    wait_idle(lab)
    lab.submit(token())
    assert not lab.agent.tool_ran
    assert not lab.model.times_received(text)


def test_model_dialog_opened_by_a_command(lab):
    command, words = PICKER[lab.name]
    receipt = lab.send(command, command=True, **PATIENT)
    assert receipt.exit_code == 0, receipt
    lab.wait_for(words)
    text = assert_refused(lab, 4, "dialog")
    lab.wait_for(words)
    close_picker(lab)
    lab.submit(token())
    assert not lab.model.times_received(text)


@pytest.mark.parametrize("name", HAS_TRUST_DIALOG)
def test_trust_dialog(name):
    with Lab(name, trust_dialog=True) as lab:
        # Gemini draws a composer first, and may speak of trust beside it.
        lab.wait(lambda: lab.steady_reading().reason == "dialog", "the dialog")
        result = lab.home.fm(
            "send", lab.target, "--json", "--wait=0.5", "yes", "1", text := token()
        )
        assert (result.exit_code, result.json["reason"]) == (4, "dialog"), result
        lab.wait_for(lab.agent.recipe.trust)
        assert text not in lab.screen()
        assert not lab.model.turns()


def test_copy_mode(lab):
    lab.server.run("copy-mode", "-t", lab.pane)
    assert_refused(lab, 4, "copy_mode")
    assert lab.show("#{pane_in_mode}") == "1"
    lab.keys("-X", "cancel")
    assert_nothing_was_left(lab)


def assert_shell_gets_nothing(lab):
    lab.wait(lab.at_shell, "the shell")
    lab.settle(quiet=0.2, limit=1)
    receipt = lab.send(TOOL_COMMAND, wait=0.3)
    assert (receipt.exit_code, receipt.reason) == (1, "agent_gone"), receipt
    # Enter runs whatever is on the shell's line, and the next command shows that it has.
    done = lab.agent.cwd / token()
    lab.type(f"\rtouch {done.name}\r")
    lab.wait(done.exists, "the shell to run a command")
    assert not lab.agent.tool_ran


def test_suspended(name):
    with Lab(name) as lab:
        assert_arrives(lab, "hello")
        if name in SUSPENDS_ON_CTRL_Z:
            lab.keys("C-z")
        else:
            lab.signal(signal.SIGSTOP)
        assert_shell_gets_nothing(lab)


def test_exited(last_lab):
    last_lab.enter("/quit")
    assert_shell_gets_nothing(last_lab)


def test_crashed_with_its_composer_still_drawn(last_cramped_lab):
    last_cramped_lab.signal(signal.SIGKILL)
    assert_shell_gets_nothing(last_cramped_lab)
