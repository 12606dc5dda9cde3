"""What a dialog asks about, by its screen and by the agent's log."""

import pytest
from msgspec.structs import replace

from fm_deliver.composer.read import read
from fm_deliver.plugin import Capture, ToolCall
from fm_deliver.turns.subjects import with_call
from fm_deliver_harnesses.logs._shared import call as logged
from tests.composer.screens import EDGE_CASES, HARNESSES, load, processes, screen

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
    assert with_call(cut, [call(COMMAND), call(whole, "2")]).dialog.subject_cut


@every_agent
def test_a_call_that_the_screen_does_not_bear_out_is_ignored(agent):
    others = [call("touch"), call("made-by-tool.txt", about="path"), call(COMMAND, about="plan")]
    reading = asking(agent)
    assert replace(with_call(reading, others).dialog, id=reading.dialog.id) == reading.dialog


def drawn(agent, *rows):
    return read(replace(screen(f"{agent}/dialog-permission"), screen="\n".join(rows)), HARNESSES)


def test_two_edits_of_one_file_are_two_dialogs():
    rows = ["  Would you like to make the following edits?", "  Destination: /demo/a.txt"]
    edit = drawn("codex", *rows, "› 1. Yes, proceed (y)", "  2. No")
    first, second = (with_call(edit, [call("patch", id, "other")]).dialog for id in "12")
    assert first.id != second.id


def test_an_mcp_tools_subject_is_its_name_and_all_its_arguments():
    rows = ['  Allow the notes MCP server to run tool "put"?', f"  path: {'a' * 40}..."]
    reading = drawn("codex", *rows, "  › 1. Allow         Run it", "    2. Always allow  Keep")
    assert (reading.dialog.kind, reading.dialog.subject_cut) == ("tool_permission", True)
    ours, other = (logged("1", "mcp__notes__put", {"path": each * 90}, None) for each in "ab")
    dialog = with_call(reading, [ours]).dialog
    assert dialog.subject == f'mcp__notes__put {{"path": "{"a" * 90}"}}'
    assert not dialog.subject_cut
    assert with_call(reading, [other]).dialog.subject_cut


@pytest.mark.parametrize("is_tool", [False, True])
def test_a_short_pane_shows_a_command_without_its_heading(is_tool):
    below = [" About the notes — Put Tool:"] if is_tool else []
    rows = [" Create a file", "╌" * 60, " touch small", "╌" * 60, *below]
    reading = drawn("claude", *rows, " Do you want to proceed?", " ❯ 1. Yes", "   2. No")
    assert with_call(reading, [call("touch small")]).dialog.subject_cut == is_tool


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


@pytest.mark.parametrize("boxed", [False, True])
def test_cursors_command_is_part_of_its_dialog(boxed):
    def about(command):
        asked = ["Run this command?", "Not in allowlist: git", " → Run (once) (y)"]
        asked += ["   Run Everything (shift+tab)", "   Reject (esc or p)"]
        rows = ["─" * 60, f" $  {command} in .", "", *(f" {row}" for row in asked)]
        if boxed:
            rows = [
                line
                for box in ([f"$ {command} in ."], asked)
                for line in (f" ┌{'─' * 56}┐", *(f" │ {row:55}│" for row in box), f" └{'─' * 56}┘")
            ]
        capture = Capture(screen="\n".join(rows), foreground=processes(["cursor-agent"]))
        return read(capture, HARNESSES).dialog

    first, second = about("git status"), about("git clean -fdx")
    assert ("git status" in first.subject, first.subject_cut) == (True, True)
    assert first.id != second.id
    rule = HARNESSES["cursor"].dialogs[first.kind]
    assert list(filter(rule.yes.fullmatch, first.choices)) == ["Run (once)"]
    assert list(filter(rule.no.fullmatch, first.choices)) == ["Reject"]


def test_a_dialog_stays_the_same_when_its_choices_scroll():
    rows = ["  Would you like to run the following command?", "  $ touch small"]
    top = drawn("codex", *rows, "› 1. Yes, proceed (y)", "  2. Always (p)", "↓").dialog
    end = drawn("codex", *rows, "↑", "  2. Always (p)", "› 3. No (esc)").dialog
    assert (end.subject, end.id) == ("touch small", top.id)
