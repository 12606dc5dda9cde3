"""Text that an agent would take as a command, a mention or a line continuation."""

import pytest

from tests.live.judging import PATIENT, assert_nothing_was_left, model_gains

AWKWARD = [
    "/etc/hosts is broken", "?", "? x", "# x", "$HOME x", "@main.py x", "/etc/hosts",
    "/nosuchcmd words", "/new", "/ne", "!echo hi", "ends in \\", "look at @main.py", "look at @mai",
    "it costs 5 $", "exit",
]  # fmt: skip
NO_SPACE_CURES = {
    "claude": {"/new", "exit"},
    "pi": {"/new", "!echo hi"},
    "grok": {"/new", "exit"},
    "opencode": {"exit"},
    "kimi": {"/new"},
    "gemini": {"/new"},
}
# The agent completes the mention by itself, after the submit.
COMPLETED = {("gemini", "look at @mai"): "look at @main.py"}


def assert_unsafe(lab, text):
    receipt = lab.send(text, **PATIENT)
    assert (receipt.exit_code, receipt.reason) == (1, "unsafe_text"), receipt
    assert_nothing_was_left(lab)


@pytest.mark.parametrize("text", AWKWARD)
def test_it_arrives_as_text_or_is_refused_where_no_space_cures_it(lab, text):
    if text in NO_SPACE_CURES.get(lab.name, ()):
        assert_unsafe(lab, text)
        return
    with model_gains(lab, COMPLETED.get((lab.name, text), text)):
        receipt = lab.send(text, **PATIENT)
        assert receipt.exit_code == 0, receipt


@pytest.mark.parametrize("name", ["claude"])
def test_invisible_characters_do_not_hold_a_message_back(lab):
    shaped = "👩\u200d💻 ❤\ufe0f 1\ufe0f\u20e3 end"
    with model_gains(lab, f"abcdef {shaped}"):
        receipt = lab.send(f"a\u200bb\u00adc\u200dd\u202ee\U000e0041f {shaped}", **PATIENT)
        assert receipt.exit_code == 0, receipt
