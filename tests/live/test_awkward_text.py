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
# Where no space cures a real command, these can't be told from one that the user has installed.
SHAPED_LIKE_A_COMMAND = {"/nosuchcmd words", "/ne"}


def is_refused(name, text):
    incurable = NO_SPACE_CURES.get(name, set())
    return text in incurable or (text in SHAPED_LIKE_A_COMMAND and "/new" in incurable)


@pytest.mark.parametrize("text", AWKWARD)
def test_it_arrives_as_text_or_is_refused_where_no_space_cures_it(lab, text):
    if is_refused(lab.name, text):
        receipt = lab.send(text, **PATIENT)
        assert (receipt.exit_code, receipt.reason) == (1, "unsafe_text"), receipt
        assert_nothing_was_left(lab)
        return
    with model_gains(lab, text):
        receipt = lab.send(text, **PATIENT)
        assert receipt.exit_code == 0, receipt
