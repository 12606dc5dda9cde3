"""What is particular to Qwen Code: a drawn caret, and a log that leaves interrupted turns open."""

import pytest
from msgspec.structs import replace

from fm_deliver.composer.read import read
from fm_deliver.plugin import LogEvent
from fm_deliver.turns.tracker import with_log
from tests.composer.screens import EDGE_CASES, HARNESSES, load
from tests.harnesses.recordings import log_of, recorded_log, recording, told

SCREENS = EDGE_CASES / "strangers/qwen"
IDLE = load(SCREENS / "idle-after-turn.ansi").capture


def test_a_turn_lasts_past_a_tool_and_ends_at_a_refusal_or_a_failure(tmp_path):
    done = ("Done.", "finished")
    assert told(recorded_log("qwen", tmp_path).after(0)[0]) == [
        *("hello", *done, "TOOL yes", *done, "TOOL no", "interrupted"),
        *("SLOW 60 q", *done, "queued one", *done, "SLOW 60 i", "FAIL 401", "failed"),
    ]


@pytest.mark.parametrize(
    ("screen", "age", "activity"),
    [("idle-after-turn", 0.5, "busy"), ("idle-after-turn", 2, "idle"), ("busy-empty", 2, "busy")],
)
def test_an_idle_screen_soon_overrules_a_turn_that_was_left_open(screen, age, activity):
    reading = read(load(SCREENS / f"{screen}.ansi").capture, HARNESSES)
    last = LogEvent(kind="message", text="interrupted", time=100)
    assert with_log(reading, last, 100 + age).activity == activity


@pytest.mark.parametrize(
    ("drawn", "text"),
    [
        ("\x1b[4mr\x1b[0m\x1b[38;2;108;112;134mun the tests", None),
        ("\x1b[4mr\x1b[0mun the tests", "run the tests"),
        ("\x1b[4mr\x1b[0m", "r"),
        ("  \x1b[4m \u200b", "  "),
    ],
)
def test_a_suggestion_under_the_caret_is_told_from_a_draft(drawn, text):
    rows = IDLE.screen.split("\n")
    rows[IDLE.cursor[1]] = f"\x1b[0m> {drawn}\x1b[0m"
    assert read(replace(IDLE, screen="\n".join(rows)), HARNESSES).text == text


def test_an_answer_whose_request_never_ended_was_interrupted(tmp_path):
    lines = recording("qwen").splitlines(keepends=True)
    cut_short = b"".join(line for line in lines if b"api_response" not in line)
    assert told(log_of("qwen", tmp_path, cut_short).after(0)[0])[:3] == [
        "hello",
        "Done.",
        "interrupted",
    ]


def test_a_turn_that_is_logged_under_a_subagents_name_ends_as_it_did(tmp_path):
    plain = recording("qwen")
    misnamed = plain.replace(b'"prompt_id"', b'"subagent_name":"memory-extractor","prompt_id"')
    assert misnamed != plain
    expected = told(recorded_log("qwen", tmp_path).after(0)[0])
    assert told(log_of("qwen", tmp_path, misnamed).after(0)[0]) == expected
