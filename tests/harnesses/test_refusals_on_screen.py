"""What each harness makes of the screen after a hook has refused a message."""

from pathlib import Path

import pytest

from fm_deliver.composer.read import read
from fm_deliver.model.capture import Capture
from tests.composer.screens import CAPTURES, HARNESSES, load_all, processes

FOLDER = Path(__file__).parents[1] / "fixtures/refusals"
WORDS = "Not on my watch"
SHOWN = {
    "claude": [f"[/home/dev/guard]: {WORDS}", WORDS, WORDS],
    "codex": [WORDS, WORDS],
    "gemini": [WORDS, WORDS],
    "grok": [WORDS],
    "kimi": [WORDS],
    "opencode": ["Failed to send prompt"],
}


def reading(name):
    screen = (FOLDER / f"{name}.txt").read_text(encoding="utf-8")
    capture = Capture(screen=screen, styled=False, cols=100, rows=36, foreground=processes([name]))
    return read(capture, HARNESSES)


def refusals(name, rows):
    text = "\n".join(row for row in rows if row.strip())
    return [m["words"].strip() for m in HARNESSES[name].proof.refused.compiled.finditer(text)]


@pytest.mark.parametrize("name", SHOWN)
def test_the_words_of_each_refusal(name):
    assert refusals(name, reading(name).layout.history) == SHOWN[name]


def test_no_other_screen_shows_one():
    screens = [each for each in load_all(CAPTURES) if each.harness in SHOWN]
    assert screens
    for each in screens:
        assert not refusals(each.harness, read(each.capture, HARNESSES).layout.history), each.name


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("codex", ["› hello", "• Done.", "• Hook stopped", "  └ No", "  Worked for 1s"]),
        ("codex", ["› hello", "• Blocked by hook", "  └ No", "• Done.", "  Worked for 1s"]),
        ("gemini", [" > hello", "▀▀▀", "✦ Done.", "⚠  Agent execution blocked: No"]),
        ("claude", ["❯ Operation stopped by hook: what does that mean?"]),
    ],
)
def test_the_same_words_elsewhere_are_no_refusal(name, rows):
    assert not refusals(name, rows)


def test_grok_asks_what_to_do_with_the_message():
    dialog = reading("grok").dialog
    assert (dialog.kind, dialog.choices) == ("refusal", ("Edit", "Resend", "Discard"))
