"""Agents in other versions and with other settings, and programs that only look like them."""

import re

import pytest
from msgspec.structs import replace

from fm_deliver.composer.read import read
from tests.composer import screens
from tests.composer.screens import EDGE_CASES, HARNESSES, load, load_all, name_of, squeeze
from tests.composer.test_matrix import LOSSES, cursor_lost, read_as_empty
from tests.composer.test_recordings import true_activity

STRANGERS = load_all(EDGE_CASES / "strangers")
KNOWN = [
    *load_all(EDGE_CASES / "settings"),
    *load_all(EDGE_CASES / "versions"),
    *(each for each in STRANGERS if each.harness in HARNESSES),
]


def without_its_own(recording):
    return {name: each for name, each in HARNESSES.items() if name != recording.harness}


def setting(name):
    return load(EDGE_CASES / f"settings/{name}.ansi").capture


@pytest.mark.parametrize("recording", KNOWN, ids=name_of)
def test_it_reads_as_its_truth(recording):
    reading, truth = read(recording.capture, HARNESSES, recording.harness), recording.truth
    if recording.name == "assorted/pi-editor" or "subagent-cut" in recording.name:
        assert reading.composer == "unknown"
        return
    assert (reading.composer, reading.activity) == (truth["composer"], true_activity(truth))
    if "scrolled" in recording.name:
        assert reading.text
        assert squeeze(truth["text"]).endswith(squeeze(reading.text))
    elif recording.name.endswith("draft-long-paste") and recording in STRANGERS:
        assert reading.text  # Their truth is what was pasted, and the screen has a chip.
    elif truth["text"]:
        assert squeeze(reading.text) == squeeze(truth["text"])


@pytest.mark.parametrize("loss", LOSSES)
def test_no_backend_makes_a_draft_or_a_dialog_empty(loss):
    others = [each for each in KNOWN if each.truth["composer"] != "empty"]
    assert read_as_empty(others, LOSSES[loss][0], lambda each: each.harness) == set()


@pytest.mark.parametrize("recording", STRANGERS, ids=name_of)
def test_a_stranger_is_no_agent(recording):
    shell = screens.processes(["bash", "start.sh"])
    for foreground in (recording.capture.foreground, shell + recording.capture.foreground):
        reading = read(
            replace(recording.capture, foreground=foreground), without_its_own(recording)
        )
        assert (reading.harness, reading.reason, reading.activity) == (None, "no_agent", "unknown")


@pytest.mark.parametrize("recording", STRANGERS, ids=name_of)
def test_nor_is_it_taken_for_one_behind_ssh(recording):
    reading = read(screens.no_processes(recording.capture), without_its_own(recording))
    if recording.harness == "kilo":  # A fork, whose screen is OpenCode's in every part.
        assert reading.activity == true_activity(recording.truth)
    else:
        assert reading.composer == "unknown"
        assert reading.activity in ("unknown", "blocked")


@pytest.mark.parametrize(("name", "typing"), [("rejection", False), ("rejection-typed", True)])
def test_a_field_that_follows_a_refusal_is_a_dialog(name, typing):
    capture = load(EDGE_CASES / f"strangers/kilo/dialog-{name}.ansi").capture
    for seen in (capture, screens.no_processes(capture), screens.no_cursor(capture)):
        reading = read(seen, HARNESSES)
        rule = HARNESSES[reading.harness].dialogs[reading.dialog.kind]
        assert (reading.dialog.choices, rule.after_no) == (("Reject",), True)
        assert bool(rule.typing.search("\n".join(reading.layout.question_rows))) is typing


@pytest.mark.parametrize("prompt", ["$ ", "$ ls"])
def test_a_shell_is_not_the_screen_readers_prompt(prompt):
    idle = screens.no_processes(setting("claude/screen-reader-idle"))
    shell = screens.with_rows(idle, {7: prompt}, cursor=(len(prompt), 7))
    assert read(idle, HARNESSES, "claude").composer == "empty"
    assert read(shell, HARNESSES, "claude").composer == "unknown"
    assert read(screens.no_cursor(shell), HARNESSES, "claude").composer == "unknown"


@pytest.mark.parametrize(
    ("row", "cursor", "text"), [("$", (4, 7), " "), ("$  a\n$", (1, 8), "a\n$")]
)
def test_a_screen_readers_draft_may_look_like_its_prompt(row, cursor, text):
    draft = screens.with_rows(setting("claude/screen-reader-idle"), {7: row}, cursor=cursor)
    assert read(draft, HARNESSES).text == text


def test_a_darkened_composer_is_behind_a_dialog_of_any_name():
    palette = cursor_lost(setting("opencode/palette"))
    nameless = replace(palette, screen=re.sub(r"esc(?! int)", "   ", palette.screen))
    assert read(nameless, HARNESSES).composer == "unknown"


def test_a_shell_inside_gemini_may_have_the_keyboard():
    idle = setting("gemini/nocolor-unfocused")
    shell = screens.with_rows(idle, {17: "│ 1: top (PID: 7) (Focused)   │"})
    assert read(shell, HARNESSES).composer == "unknown"


def test_the_key_that_queues_is_the_one_on_offer():
    assert read(setting("codex/rebound-busy"), HARNESSES).layout.submit_key == "C-q"
