"""These screens are drawn from reports of agy. They prove nothing about the real program."""

import pytest

from fm_deliver.composer.read import read
from fm_deliver.model.capture import Capture
from tests.composer.screens import HARNESSES, processes

RULE = f"\x1b[38;2;65;72;104m{'─' * 60}\x1b[0m"
GLYPH = "\x1b[38;2;122;162;247m>\x1b[0m"
FOOTER = "Gemini 3 Pro | ctx: 0.0% | quota: 100% (4h 59m)"


def drawn(above, text="", **known):
    rows = [*above, RULE, f"{GLYPH} {text}", RULE, FOOTER]
    facts = {"cursor": (2 + len(text), len(above) + 1)} | known
    return read(Capture(screen="\n".join(rows), styled=True, cols=60, **facts), HARNESSES)


@pytest.mark.parametrize("known", [{}, {"cursor": None}, {"foreground": processes(["agy"])}])
@pytest.mark.parametrize(
    ("above", "text", "expected"),
    [
        (["Done."], "", ("empty", "idle")),
        (["Done."], "half a thought", ("pending", "idle")),
        (["> go", "⣾ Generating..."], "", ("empty", "busy")),
    ],
)
def test_its_composer_is_read(above, text, expected, known):
    reading = drawn(above, text, **known)
    assert (reading.harness, reading.composer, reading.activity) == ("agy", *expected)


def test_a_permission_request_blocks_it():
    screen = "Requesting permission for: rm x\nDo you want to proceed?\n> 1. Yes\n  2. No"
    reading = read(Capture(screen=screen, foreground=processes(["agy"])), HARNESSES)
    assert (reading.composer, reading.activity) == ("unknown", "blocked")


def test_its_glyph_without_both_rules_is_no_composer():
    for screen in ("> ", f"{RULE}\n> "):
        assert read(Capture(screen=screen), HARNESSES, "agy").composer == "unknown"
