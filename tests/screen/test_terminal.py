import json
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fm_deliver.model.capture import Capture
from fm_deliver.screen import terminal as module
from fm_deliver.screen.grid import Grid
from fm_deliver.screen.terminal import Terminal

STREAMS = sorted((Path(__file__).parents[1] / "fixtures/captures").glob("*/stream.raw"))


def fed(text, cols=10, rows=4, reply=None):
    terminal = Terminal(cols, rows, reply)
    terminal.feed(text.encode())
    return terminal


def shown(terminal):
    return "|".join(Grid(terminal.capture()).rows).rstrip("|")


@pytest.mark.parametrize(
    ("output", "screen", "cursor"),
    [
        ("a\u200bbc", "a\u200bbc", (3, 0)),
        ("⚠️ after", "⚠️ after", (8, 0)),
        ("👩‍💻x", "👩‍💻x", (3, 0)),
        ("e\u0301x", "e\u0301x", (2, 0)),
        ("123456789日", "123456789|日", (2, 1)),
        ("日本\x1b[2Gx", " x本", (2, 0)),
        ("\x1b[38:2::10:20:30m\x1b[4:3ma", "a", (1, 0)),
        ("a\x1b[<u\x1b[>1u\x1b[?u\x1b[2 qb", "ab", (2, 0)),
        ("a\x1bP+q544e\x1b\\\x1b_pi:c\x07b", "ab", (2, 0)),
        ("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x07", "link", (4, 0)),
        ("old\x1b[?1049h\x1b[Hn", "n", (1, 0)),
        ("old\x1b[?1049h\r\nnew\x1b7\x1b[?1049l", "old", (3, 0)),
        ("a\r\nb\x1b[1S", "b", (1, 1)),
        ("a\x1b[2T", "||a", (1, 0)),
        ("a\x1b[5b", "aaaaaa", (6, 0)),
        ("a\x1b[3J", "a", (1, 0)),
        ("a\x1b[M", "", (0, 0)),
        ("a\x1b[sbc\x1b[ux\x1b[uy", "ayc", (2, 0)),
        ("\x1b[1;2r\x1b[3Ha\r\nb", "||a|b", (1, 3)),
        ("\x1b[4Hz\x1b[1;2ra\r\nb\r\nc", "b|c||z", (1, 1)),
    ],
)
def test_output_is_drawn_as_an_xterm_would(output, screen, cursor):
    terminal = fed(output)
    assert (shown(terminal), terminal.capture().cursor) == (screen, cursor)


def test_each_cell_keeps_its_style():
    grid = Grid(fed("\x1b[2ma\x1b[22;38:2::10:20:30mb\x1b[0;7;48;5;16mc\x1b[K").capture())
    faint, coloured, reversed_, erased = (grid.style(0, x) for x in range(4))
    assert faint.dim and not coloured.dim
    assert coloured.fg == (10, 20, 30)
    assert reversed_.reverse and not erased.reverse
    assert erased.bg == (0, 0, 0)


def test_a_keyboard_setting_is_not_a_style():
    assert fed("\x1b[>4;2ma", rows=1).capture().screen == "a\n"


def test_the_title_and_modes_are_kept():
    terminal = fed("\x1b]0;Работа\x07\x1b[?25l\x1b[?2004h")
    assert (terminal.capture().title, terminal.capture().cursor_visible) == ("Работа", False)
    assert terminal.bracketed_paste
    terminal.feed(b"\x1bc")
    assert not terminal.bracketed_paste


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("\x1b[c", b"\x1b[?62;22c"),
        ("\x1b[5n", b"\x1b[0n"),
        ("\r\nab\x1b[6n", b"\x1b[2;3R"),
        ("\x1b]10;?\x07", b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\"),
        ("\x1b]11;?\x1b\\", b"\x1b]11;rgb:0000/0000/0000\x1b\\"),
        ("\x1b[?2026$p", b"\x1b[?2026;2$y"),
        ("\x1b[?2004h\x1b[?2004$p", b"\x1b[?2004;1$y"),
        ("\x1b[?9999$p", b"\x1b[?9999;0$y"),
    ],
)
def test_queries_are_answered(query, answer):
    answers = []
    fed(query, reply=answers.append)
    assert answers == [answer]


def test_an_unfinished_frame_is_hidden_for_a_time(monkeypatch):
    monkeypatch.setattr(module, "monotonic", lambda: 0)
    terminal = fed("draft\x1b[?2026h\r\x1b[K")
    assert shown(terminal) == "draft"
    terminal.feed(b"next\x1b[?2026l\x1b[?2026h\r\x1b[Khalf")
    assert shown(terminal) == "next"
    monkeypatch.setattr(module, "monotonic", lambda: module.FRAME_TIMEOUT)
    assert shown(terminal) == "half"


def test_shrinking_keeps_the_row_of_the_cursor():
    terminal = fed("a\r\nb\r\ncdefg")
    terminal.resize(3, 2)
    assert (shown(terminal), terminal.capture().cursor) == ("b|cde", (2, 1))


@pytest.mark.parametrize("path", STREAMS, ids=lambda path: path.parent.name)
def test_a_real_agent_looks_as_it_did_in_tmux(path):
    facts = json.loads(path.with_suffix(".json").read_text())
    terminal = Terminal(facts["cols"], facts["rows"])
    for byte in path.read_bytes():
        terminal.feed(bytes([byte]))
    ours = Grid(terminal.capture())
    theirs = Grid(Capture(screen=path.with_suffix(".ansi").read_text(), styled=True))
    assert ours.rows == theirs.rows
    assert (list(ours.cursor), ours.cursor_visible) == (facts["cursor"], facts["cursor_visible"])
    for y, row in enumerate(ours.rows):
        for x in (x for x, character in enumerate(row) if character != " "):
            assert ours.style(y, x) == theirs.style(y, x), (x, y)


SEQUENCES = st.builds(
    "\x1b[{}{}{}".format,
    st.sampled_from(["", "", "?", ">"]),
    st.lists(st.sampled_from(["", *"01234567", "38", "4:3", "1049", "9" * 30]), max_size=4).map(
        ";".join
    ),
    st.sampled_from([*"@ABCDEFGHJKLMPSTXabcdefghlmnrsu`", "$p"]),
)
PIECES = st.sampled_from(
    [*"ab \r\n\t\b\x07\x1b日👩💻⚠↔🇩🇪\u200d\ufe0f\u0301\u0600", "\x1b]0;", "\x1bP", "\x1bM", "\x1b8"]
)
OUTPUT = st.lists((SEQUENCES | PIECES).map(str.encode) | st.binary(max_size=4), max_size=40)


@settings(max_examples=300)
@given(OUTPUT.map(b"".join), st.integers(1, 8), st.integers(1, 4), st.data())
def test_any_bytes_give_the_same_screen_wherever_they_are_cut(output, cols, rows, data):
    def result(cuts):
        answers = []
        terminal = Terminal(cols, rows, answers.append)
        for start, stop in pairwise([0, *cuts, len(output)]):
            terminal.feed(output[start:stop])
            terminal.capture()
        return terminal.capture(), answers

    cuts = sorted(data.draw(st.lists(st.integers(0, len(output)))))
    assert result([]) == result(cuts) == result(range(len(output)))
