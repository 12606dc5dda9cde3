"""Cells that an agent failed to erase, in the styles that real agents left them in."""

import pytest

import fm_deliver

PLAIN, GHOST = "\x1b[0m", "\x1b[2m"
TYPED, UNWRITTEN, FADED = (f"\x1b[38;2;{n};{n};{n}m\x1b[48;2;30;30;30m" for n in (238, 255, 128))
PLACEHOLDER = f"{GHOST}Ask Codex to do anything{PLAIN}"


def codex(row, column=0):
    screen = f"\n› {row}\n\n  fake-model default · ~/demo\n"
    return fm_deliver.classify(f"{PLAIN}{screen}", harness="codex", cursor=(2 + column, 1))


def grok(row, footer):
    screen = f"  ╭{'─' * 40}╮\n  │ ❯ {row:<36} │\n  ╰{'─' * 40}╯\n  {footer}\n"
    return fm_deliver.classify(f"{PLAIN}{screen}", harness="grok", cursor=(6, 1))


def opencode(padding, row, column=0):
    rows = [f"  ┃{UNWRITTEN}  {each}{PLAIN}" for each in (padding, row, "", "Build · Fake Model")]
    screen = "\n".join(["", *rows, f"  ╹{'▀' * 40}"])
    return fm_deliver.classify(screen, harness="opencode", cursor=(5 + column, 2))


@pytest.mark.parametrize(
    ("reading", "composer"),
    [
        (lambda: codex(f"{PLACEHOLDER}  ল   ান"), "empty"),
        (lambda: codex(f"{PLACEHOLDER}  a draft"), "pending"),
        (lambda: codex("ল   ান"), "pending"),
        (lambda: codex("   ল"), "pending"),
        (lambda: grok("     ল   ান", "Shift+Tab:mode"), "empty"),
        (lambda: grok("     ল   ান", "Enter:send  │  Shift+Tab:mode"), "pending"),
        (lambda: grok("     ল   ান", ""), "pending"),
        (lambda: grok("ল   ান", "Shift+Tab:mode"), "pending"),
        (lambda: opencode(f"      {TYPED}ा", ""), "empty"),
        (lambda: opencode("", f"      {TYPED}ះ"), "empty"),
        (lambda: opencode("", f"{TYPED}      ক"), "pending"),
        (lambda: opencode("", f"{TYPED}ক"), "pending"),
        (lambda: opencode("\u200f", "\u200f    \u200e"), "empty"),
        (lambda: opencode("", f'\u200f{FADED}Ask anything… "Fix a TODO"'), "empty"),
    ],
)
def test_debris_is_no_draft_and_a_draft_is_no_debris(reading, composer):
    assert reading().composer == composer


def test_scraps_far_beyond_the_cursor_are_not_text():
    reading = codex("hello      ল   ান", column=5)
    assert (reading.text, reading.layout.cursor_at_end) == ("hello", True)


def test_words_beyond_the_cursor_are_text():
    reading = codex("hello   سلام there", column=5)
    assert (reading.text, reading.layout.cursor_at_end) == ("hello   سلام there", False)


def test_a_skipped_cell_of_the_placeholder_is_not_text():
    assert opencode("", f"{FADED}A{TYPED}שלום", column=5).text == " שלום"


def test_gaps_within_disputed_text_do_not_make_debris_of_it():
    syllables = ["\u1112\u1161\u11ab", "\u1100\u1173\u11af"]
    row = f"{UNWRITTEN}  ".join(TYPED + syllable for syllable in syllables)
    assert opencode("", row).text.split() == syllables


def test_an_empty_composer_says_what_may_show_beside_the_next_text():
    assert opencode("", f"      {TYPED}ះ").layout.debris == "ះ"
