import pytest

from fm_deliver.delivery.echo import Echo, Pasted, collapsed_if_disputed
from fm_deliver.model.delivery_rules import PasteRules
from fm_deliver.model.rules import Pattern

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
        ("a\nb\x85c", "[paste 2 lines]", False, Echo.WHOLE),
        ("a\nb\x85c\u2028d", "[paste 4 lines]", False, Echo.WHOLE),
        ("a\nb\x85c", "[paste 4 lines]", False, Echo.FOREIGN),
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


BENGALI = "অনুগ্রহ করে পরীক্ষাগুলো চালান এবং ফলাফল জানান"
GARBLED = [
    (BENGALI, "অনুগ্রহ কর পরক্ষগুল চলন এব ফলফল জনন"),
    (BENGALI, "অনুগ্রহ করে পরীক্ষগুলো চালাএবং ফলাফলজানান"),
    ("दुसर्\u200dया ओळी दाखवा", "दुसर्\u200dया ओळ दखव"),
    ("ทำ", "ท\u0e4d\u0e32"),
    ("ﾃﾞｰﾀﾍﾞｰｽのﾊﾞｸﾞをﾁｪｯｸ", "ﾃﾞｰﾀﾍﾞｰｽﾊﾞｸﾞﾁｪｯｸ"),
    ("go 1️⃣ 🇩🇪🇯🇵 ok", "go 1️⃣   🇯🇵 ok"),
    ("اور نتیجہ بتائیں", "اور نتیجہ ा\nبتائیں"),
    ("👍🏽 good", "👍 good"),
    ("run the tests", "run theा\ntests"),
]


@pytest.mark.parametrize(("payload", "shown"), GARBLED, ids=range(len(GARBLED)))
@pytest.mark.parametrize("key", ["x", " x", "ক", "م"], ids=ascii)
def test_a_garbled_echo_is_whole_until_a_person_adds_a_key(payload, shown, key):
    pasted = Pasted(payload, RULES)
    assert pasted.compare(shown, clipped=False) is Echo.WHOLE
    assert pasted.compare(shown + key, clipped=False) is Echo.FOREIGN
    assert pasted.compare(shown + shown[-1], clipped=False) is Echo.FOREIGN
    assert pasted.compare(key + shown, clipped=False) is not Echo.WHOLE
    assert pasted.compare(f"{key}\n{shown}", clipped=False) is not Echo.WHOLE


def test_a_persons_text_before_a_garbled_echo_is_told_apart():
    pasted, shown = Pasted(BENGALI, RULES), "my draft " + GARBLED[0][1]
    assert pasted.compare(shown, clipped=False) is Echo.AFTER_FOREIGN
    assert pasted.before(shown) == "mydraft"


def test_a_missing_word_is_more_than_garbling():
    assert Pasted(BENGALI, RULES).compare(BENGALI[:-5], clipped=False) is Echo.PART


def test_an_emoji_alone_may_not_be_drawn_at_all():
    assert Pasted("⚠️ ", RULES).compare("", clipped=False) is Echo.WHOLE
    assert Pasted("⚠️ ", RULES).compare("x", clipped=False) is Echo.FOREIGN


def test_debris_of_the_empty_composer_may_show_among_our_text_once():
    pasted = Pasted("a b c", RULES)
    assert pasted.compare("aলb c", clipped=False) is Echo.FOREIGN
    pasted.debris = "ল"
    assert pasted.compare("aলb c", clipped=False) is Echo.WHOLE
    assert pasted.compare("aলb cল", clipped=False) is not Echo.WHOLE


def test_an_uneven_backspace_clears_our_text_but_never_reaches_a_persons():
    pasted = Pasted("စမ်းသပ်မှုများ", PasteRules(uneven_backspace=True))
    assert pasted.backspaces(pasted.payload) == 14
    assert pasted.backspaces("draft " + pasted.payload) == 6
    assert not pasted.erases_exactly("draft " + pasted.payload)


@pytest.mark.parametrize("text", ["plain", "déjà vu", "Привет", "日本語、한국어"])
def test_text_of_agreed_width_is_not_padded(text):
    assert collapsed_if_disputed(text, PasteRules(collapse_chars=20)) == text


@pytest.mark.parametrize("text", ["سلام", "ทำ", "ｶﾞ", "⚠️", "e\u0301", "a\u200cb", "\u1112\u1161"])
def test_text_of_disputed_width_is_padded_into_a_chip(text):
    assert collapsed_if_disputed(text, PasteRules(collapse_chars=20)) == text.ljust(20)
    assert collapsed_if_disputed(text, PasteRules(collapse_lines=4)) == text + "\n\n\n "
    assert collapsed_if_disputed(text, PasteRules()) == text
