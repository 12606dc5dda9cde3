"""What is particular to Copilot: choices that wrap, and a border around each sent message."""

import pytest

from fm_deliver.composer.read import read
from fm_deliver.control.interrupt import backspaces
from fm_deliver.model.capture import Capture
from tests.composer.screens import HARNESSES


@pytest.mark.parametrize(
    "last",
    [
        ["  3. No, and tell Copilot what to do differently (Esc to stop)"],
        [" 3. No, and tell Copilot what to do differently (Esc to", " stop)"],
        [" 3. No, and tell Copilot what to do", " differently (Esc to stop)"],
    ],
)
def test_a_refusal_has_its_key_at_any_width(last):
    rows = ["Do you want to run this command?", "", "❯ 1. Yes", "  2. Yes, always", *last]
    screen = "\n".join([f"╭{'─' * 66}╮", *(f"│ {row:<64} │" for row in rows), f"╰{'─' * 66}╯"])
    rule = HARNESSES["copilot"].dialogs["permission"]
    choices = read(Capture(screen=screen), HARNESSES, "copilot").dialog.choices
    assert [rule.shortcut(label) for label in choices] == [None, None, "Escape"]
    assert rule.no.fullmatch(choices[-1])


@pytest.mark.parametrize("scrollbar", ["", "  ┃"])
@pytest.mark.parametrize(
    ("text", "erased"), [("Fix the build now", True), ("Fix the build now, mine", False)]
)
def test_a_prompt_that_is_put_back_is_known_before_the_log_has_it(scrollbar, text, erased):
    def reading(rows, typed):
        composer = [f"╻{'▄' * 59}", f"┃ {typed}", f"╹{'▀' * 59}", " Interactive"]
        rows = [*(f"{row:<56}{scrollbar}" for row in rows), " ~/demo", *composer]
        capture = Capture(screen="\n".join(rows), cursor=(2 + len(typed), len(rows) - 3))
        return read(capture, HARNESSES, "copilot")

    sent = [f" {'▄' * 55}", f"{'  ❯ Fix the build':<51}07:15", "    now", f" {'▀' * 55}"]
    before, now = reading(sent, ""), reading([], text)
    assert (before.composer, now.text) == ("empty", text)
    assert (backspaces(before, now, HARNESSES["copilot"], None) >= len(text)) is erased
