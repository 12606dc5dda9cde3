"""Hermes: its log, and a composer whose prompt and chips are plain text."""

import sqlite3
from contextlib import closing

import pytest

from fm_deliver.composer.read import read
from fm_deliver.delivery.echo import Echo, Pasted
from fm_deliver.delivery.message import as_taken, payload_for
from fm_deliver.model.capture import Capture
from tests.composer.screens import HARNESSES
from tests.harnesses.recordings import FOLDER, reader, told, write

DONE = ["Done.", "finished"]
LAST_LINE_WRITTEN = 1798545756.2
RULE = "─" * 80


@pytest.fixture
def log(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "state.db")) as database:
        database.executescript((FOLDER / "hermes-turns.sql").read_text())
        [(session,)] = database.execute("SELECT id FROM sessions")
    lines = (FOLDER / "hermes-turns.txt").read_bytes()
    write(tmp_path / "logs/agent.log", lines, LAST_LINE_WRITTEN)
    return reader("hermes")(f"{path}#{session}")


def test_interrupts_and_failures_come_from_the_second_file(log):
    events, position = log.after(0)
    assert told(events) == [
        *("hello", *DONE, "TOOL yes", *DONE, "TOOL no", *DONE),
        *("SLOW 60 early", "interrupted", "STALL 60 late", "interrupted", "FAIL 401", "failed"),
    ]
    assert (position, log.last(), events[-1].cause) == (log.end(), events[-1], "login")
    assert log.after(position) == ([], position)


@pytest.mark.parametrize(
    ("rows", "composer", "activity"),
    [
        (["coder ❯"], "empty", "idle"),
        (["⚕ ❯ a draft"], "pending", "busy"),
        (["⚠ ❯"], "unknown", "unknown"),
        (["? ❯"], "unknown", "unknown"),
        (["scrolled"] * 8, "pending", "idle"),
    ],
)
def test_the_prompt_says_what_it_is_doing(rows, composer, activity):
    cursor = (len(rows[-1]) + rows[-1].endswith("❯"), len(rows))
    capture = Capture(screen="\n".join([RULE, *rows, RULE]), cursor=cursor)
    reading = read(capture, HARNESSES, "hermes")
    assert (reading.composer, reading.activity) == (composer, activity)


def test_a_chip_is_erased_a_character_at_a_time():
    chip = "[Pasted text #1: 7 lines → /home/dev/.hermes/pastes/paste_1_044454.txt]"
    assert Pasted("a\n" * 6 + "a", HARNESSES["hermes"].paste).backspaces(chip) == len(chip)


def test_a_tab_is_known_as_it_is_drawn():
    assert Pasted("a\tb", HARNESSES["hermes"].paste).compare("a^Ib", clipped=False) is Echo.WHOLE


@pytest.mark.parametrize("text", ["/help me", "/quit", "~/notes.txt"])
def test_text_like_a_command_or_a_file_is_sent_and_sought_with_its_lead(text):
    harness = HARNESSES["hermes"]
    sent = payload_for(text, harness, command=False).strip()
    assert sent == as_taken(text, harness) == f"\u2800{text}"
