import pytest

from fm_deliver.delivery.echo import Echo, Pasted
from fm_deliver.model.delivery_rules import PasteRules
from fm_deliver.model.pattern import Pattern

RULES = PasteRules(chips=(Pattern(r"\[paste(?P<lines>\d+)lines\]"),), tab_width=4)
LONG = "the quick brown fox jumps over the lazy dog, and then over the sleeping cat"


@pytest.mark.parametrize(
    ("payload", "shown", "clipped", "echo"),
    [
        ("one\ttwo three", "one    two\nthree", False, Echo.WHOLE),
        ("cafe\u0301 👩\u200d💻", "café 👩💻", False, Echo.WHOLE),
        ("a\nb\nc", "[paste 3 lines]", False, Echo.WHOLE),
        ("see [paste 1 lines]", "see [paste 1 lines]", False, Echo.WHOLE),
        (LONG, LONG[40:], True, Echo.WHOLE),
        (LONG, LONG[:9], False, Echo.PART),
        (LONG, LONG[:20] + LONG[40:], False, Echo.PART),
        ("a\nb\nc", "x[paste 3 lines]", False, Echo.AFTER_FOREIGN),
        ("hello", "$ hello", False, Echo.AFTER_FOREIGN),
        ("a\nb\nc", "[paste 4 lines]", False, Echo.FOREIGN),
        ("a\nb\nc", "[paste 3 lines]x", False, Echo.FOREIGN),
        ("hello", "hello!", False, Echo.FOREIGN),
        ("hello", " \n", True, Echo.FOREIGN),
    ],
)
def test_only_the_whole_composer_counts(payload, shown, clipped, echo):
    assert Pasted(payload, RULES).compare(shown, clipped=clipped) is echo


@pytest.mark.parametrize(
    ("payload", "shown", "whole"),
    [
        ("a ⚠️ b", "a   b", True),
        ("⚠️ 👩\u200d💻 ", "⚠️", True),
        ("⚠️ 👩\u200d💻 ", "  👩\u200d💻an", True),
        ("1️⃣ 👍🏽 x", '  👍🏽 " x', True),
        ("⚠️ " * 500 + "end", "⚠️ " * 250 + "end", True),
        ("ok 👩\u200d💻 ", "ok 👩\u200d💻 x", False),
        ("a 👩\u200d💻 b", "a 👩\u200d💻any b", False),
        ("a ⚠️ b", "a x b", False),
        ("a ⚠️ b", "xa   b", False),
        ("a ⚠️ b", "a", False),
        ("a 🙂 ⚠️ b", "a b", False),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_only_emoji_of_disputed_width_may_be_garbled(payload, shown, whole):
    assert (Pasted(payload, RULES).compare(shown, clipped=False) is Echo.WHOLE) == whole


def test_a_chips_serial_number_is_not_taken_for_its_size():
    rules = PasteRules(chips=(Pattern(r"\[paste#\d+(?P<chars>\d+)chars\]"),))
    assert Pasted("x" * 4095, rules).compare("[paste #12 4095 chars]", clipped=False) is Echo.WHOLE
    assert (
        Pasted("x" * 4096, rules).compare("[paste #12 4095 chars]", clipped=False) is Echo.FOREIGN
    )


def test_a_tail_is_whole_only_in_a_composer_that_has_scrolled():
    assert Pasted(LONG, RULES).compare(LONG[40:], clipped=False) is not Echo.WHOLE


def test_backspaces_count_graphemes_expanded_tabs_and_chips():
    assert Pasted("e\u0301\t👩\u200d💻\n", RULES).backspaces("anything") == 7
    assert Pasted("a\nb\nc", RULES).backspaces("x [paste 3 lines]") == 1
