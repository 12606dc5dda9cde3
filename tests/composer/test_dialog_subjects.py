"""What a dialog asks about, by its screen and by the agent's log."""

import pytest
from msgspec.structs import replace

from fm_deliver.composer.read import read
from fm_deliver.plugin import ToolCall
from fm_deliver.turns.subjects import with_call
from tests.composer.screens import EDGE_CASES, HARNESSES, load, screen

COMMAND = "touch made-by-tool.txt"
every_agent = pytest.mark.parametrize(
    "agent", ["claude", "codex", "gemini", "grok", "kimi", "opencode"]
)


def asking(agent, command=COMMAND):
    capture = screen(f"{agent}/dialog-permission")
    shown = capture.screen.replace("made-by-tool.txt", command.removeprefix("touch "))
    return read(replace(capture, screen=shown), HARNESSES)


def call(text, id="1", about="command"):
    return ToolCall(id=id, about=about, text=text)


@every_agent
def test_the_subject_is_the_command_and_a_mark_of_punctuation_changes_the_id(agent):
    first, second = asking(agent).dialog, asking(agent, "touch made/by-tool.txt").dialog
    assert (first.subject, second.subject) == (COMMAND, "touch made/by-tool.txt")
    assert first.id != second.id


@every_agent
def test_one_choice_is_yes_and_one_is_no_and_neither_lasts(agent):
    rule, labels = HARNESSES[agent].dialogs["permission"], asking(agent).dialog.choices
    for pattern in (rule.yes, rule.no):
        (label,) = filter(pattern.fullmatch, labels)
        assert not any(word in label.lower() for word in ("always", "again", "session", "never"))


@every_agent
def test_the_same_command_again_is_another_dialog(agent):
    first, second = (with_call(asking(agent), [call(COMMAND, id)]).dialog for id in "12")
    assert first.id != second.id
    assert not first.subject_cut


def test_the_log_gives_what_the_screen_may_have_cut():
    whole = f"{COMMAND}\nrm -rf build"
    cut = asking("opencode")
    assert cut.dialog.subject_cut
    assert with_call(cut, [call("ls"), call(whole)]).dialog.subject == whole
    assert with_call(cut, [call(COMMAND), call(whole, "2")]) == cut


@every_agent
def test_a_call_that_the_screen_does_not_bear_out_is_ignored(agent):
    others = [call("touch"), call("made-by-tool.txt", about="path"), call(COMMAND, about="plan")]
    reading = asking(agent)
    assert with_call(reading, others) == reading


@pytest.mark.parametrize("agent", ["codex", "gemini", "grok", "kimi", "opencode"])
def test_a_question_has_its_choices(agent):
    dialog = read(load(EDGE_CASES / f"settings/{agent}/question.ansi").capture, HARNESSES).dialog
    assert (dialog.kind, dialog.question) == ("question", "Which colour?")
    assert (dialog.choices[:2], dialog.selected, dialog.ticked) == (("red", "blue"), 0, None)


def test_a_plan_that_has_scrolled_is_cut_until_the_log_gives_it():
    steps = [f"- step {number}" for number in range(50)]
    rows = [*(f" {step}" for step in steps[-20:]), "╌" * 80, "─" * 80]
    rows += [" Would you like to proceed?", " ❯ 1. Yes, and use auto mode", "   2. No"]
    reading = read(replace(screen("claude/dialog-permission"), screen="\n".join(rows)), HARNESSES)
    assert reading.dialog.subject_cut
    assert "- step 49" in reading.dialog.subject
    dialog = with_call(reading, [call("\n".join(steps), about="plan")]).dialog
    assert (dialog.subject, dialog.subject_cut) == ("\n".join(steps), False)
