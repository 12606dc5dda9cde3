"""What is particular to Copilot: a choice that wraps moves to the left."""

import pytest

from fm_deliver.composer.read import read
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
