"""`interrupt`, `answer` and `exit`, judged by the model, the tool's file and the process."""

from contextlib import contextmanager

import pytest

import fm_deliver
from tests.live.judging import PATIENT
from tests.live.lab import Lab
from tests.live.lab.model import TOOL_FILE
from tests.live.screens import PERMISSION, PICKER
from tests.live.staging import erase, hold_turn, token, wait_empty, wait_idle
from tests.live.tiers import in_ci

YES_AND_NO = {
    "claude": ("Yes", "No"),
    "codex": ("Yes, proceed", "No"),
    "grok": ("Yes, proceed", "No"),
    "opencode": ("Allow once", "Reject"),
    "kimi": ("Approve once", "Reject"),
    "gemini": ("Allow once", "No"),
}
TRUST = {
    "claude": "Yes",
    "codex": "Trust",
    "pi": "Trust",
    "grok": "Yes",
    "kimi": "Trust",
    "gemini": "Trust folder",
}
PUTS_PROMPT_BACK = ("claude", "grok")
QUEUE = {"codex": "returned", "pi": "returned", "opencode": "kept"}


@contextmanager
def attached(lab):
    with lab.home.as_user():
        yield fm_deliver.attach(lab.target)


def interrupt(lab):
    """The fake model holds a turn open even when the agent has hung up."""
    with attached(lab) as pane:
        result = pane.interrupt(timeout=30)
    if result.ok:
        lab.model.release()
    return result


def send_again(lab):
    word = token()
    assert lab.send(word, **PATIENT).ok
    lab.wait(lambda: lab.model.times_received(word), "the next message")
    wait_idle(lab)
    assert lab.model.turns()[-1].split()[-1] == word


def test_interrupt_ends_the_turn_and_the_next_message_goes_in(lab):
    hold_turn(lab)
    result = interrupt(lab)
    assert (result.reason, result.queue) == ("turn_ended", "none"), result
    assert result.prompt == ("cleared" if lab.name in PUTS_PROMPT_BACK else "none")
    assert lab.steady_reading().composer == "empty"
    assert [interrupt(lab).reason for _ in range(2)] == ["already_idle"] * 2
    send_again(lab)


@in_ci("claude", "codex", "grok")
def test_a_draft_outlives_interrupt_and_exit(lab):
    draft = f"half a thought {token()}"
    hold_turn(lab, keyword="STALL")
    lab.paste(draft)
    lab.wait_for(draft)
    with attached(lab) as pane:
        refused = pane.exit()
    assert (refused.outcome, refused.reason) == ("deferred", "draft")
    result = interrupt(lab)
    assert result.reason == ("draft" if lab.name == "grok" else "turn_ended"), result
    lab.model.release()
    assert lab.steady_reading().text == draft
    erase(lab, draft)
    wait_empty(lab)
    assert not lab.model.times_received(draft)


@pytest.mark.soak
def test_the_fate_of_a_queued_message_is_told(lab):
    word = token()
    hold_turn(lab)
    assert lab.send(word, when_busy="force").outcome == "queued"
    with attached(lab) as pane:
        assert pane.exit().reason == "busy"
    result = interrupt(lab)
    assert (result.reason, result.queue) == ("turn_ended", QUEUE.get(lab.name, "sent")), result
    if result.queue == "returned":
        assert (lab.read().text, lab.model.times_received(word)) == (word, 0)
        erase(lab, word)
        lab.wait(lambda: lab.read().composer == "empty", "an empty composer")
        return
    if result.queue == "kept":
        assert not lab.model.times_received(word)
        send_again(lab)
    lab.wait(lambda: any(word in turn for turn in lab.model.turns()), "the queued message")


@pytest.mark.soak
@pytest.mark.parametrize("name", PUTS_PROMPT_BACK)
@pytest.mark.parametrize("filler", ["wide " * 60, "line\n" * 30], ids=["wrapped", "tall"])
def test_a_long_prompt_that_comes_back_is_cleared(lab, filler):
    assert lab.send(f"SLOW 120 {filler}{token()}", **PATIENT).ok
    lab.wait(lambda: lab.model.held, "the model to hold the turn")
    result = interrupt(lab)
    assert (result.reason, result.prompt) == ("turn_ended", "cleared"), result
    assert lab.steady_reading().composer == "empty"


@pytest.mark.parametrize("name", PERMISSION)
def test_the_tool_runs_on_yes_and_not_on_no(lab):
    made = lab.agent.cwd / TOOL_FILE
    made.unlink(missing_ok=True)
    yes, no = YES_AND_NO[lab.name]
    for choice in (no, yes):
        assert not made.exists()
        assert lab.send(f"TOOL {token()}", **PATIENT).ok
        lab.wait(lambda: lab.steady_reading().dialog, "the dialog")
        with attached(lab) as pane:
            if choice == no:
                assert [pane.interrupt().reason, pane.exit().reason] == ["dialog"] * 2
            else:
                lab.model.replies.append(reply := token())
            result = pane.answer(choice, timeout=30)
        assert result.reason == "answered", result
        lab.wait(lambda: lab.read().activity == "idle", "the turn to end")
    lab.wait(made.exists, "the tool to run")
    # Otherwise the request that follows the tool could take the next test's reply.
    lab.wait_for(reply)
    made.unlink()


@pytest.mark.parametrize("name", ["pi"])
def test_a_model_is_chosen_from_the_menu(last_lab):
    lab = last_lab
    assert lab.send(PICKER["pi"][0], command=True, **PATIENT).ok
    lab.wait_for(PICKER["pi"][1])
    lab.wait_for("fake-model-mini")
    with attached(lab) as pane:
        assert pane.answer("fake-model").reason == "ambiguous_choice"
        assert pane.answer("fake-model-mini", timeout=30).reason == "answered"
    send_again(lab)
    assert [r for r in lab.model.requests if r.main][-1].body["model"] == "fake-model-mini"


@in_ci("claude", "codex", "pi", "grok")
def test_exit_ends_a_busy_agent_and_leaves_the_shell(last_lab):
    lab = last_lab
    hold_turn(lab)
    ran = lab.home.fm("exit", lab.target, "--json", "--timeout", "40")
    assert (ran.exit_code, ran.json["reason"]) == (0, "exited"), ran
    lab.wait(lab.at_shell, "the shell")
    with attached(lab) as pane:
        assert pane.exit().reason == "already_gone"
    assert not lab.model.times_received("/quit") + lab.model.times_received("/exit")


@pytest.mark.soak
@pytest.mark.parametrize("name", TRUST)
def test_a_trust_dialog_is_answered(name):
    with Lab(name, trust_dialog=True) as lab:
        lab.wait(lambda: lab.read().dialog, "the dialog")
        with attached(lab) as pane:
            result = pane.answer(TRUST[name], timeout=40)
        assert result.reason == "answered", result.detail + lab.screen()
        lab.wait(lambda: lab.read().composer == "empty", "the composer", timeout=60)


@pytest.mark.soak
def test_a_cramped_agent_is_interrupted_and_exits(last_cramped_lab):
    lab = last_cramped_lab
    assert lab.send("SLOW 120", **PATIENT).ok
    lab.wait(lambda: lab.model.held and lab.read().activity == "busy", "the turn")
    with attached(lab) as pane:
        result = pane.exit(timeout=30)
    assert result.reason == "exited", result.detail
    lab.wait(lab.at_shell, "the shell")
