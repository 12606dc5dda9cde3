import subprocess
import sys

import pytest

from fm_deliver.model.capture import Capture
from fm_deliver.screen.graphemes import graphemes, index_at
from fm_deliver.screen.grid import Grid
from fm_deliver.screen.style import PLAIN, Style


def grid(screen, **facts):
    return Grid(Capture(screen=screen, styled=True, **facts))


@pytest.mark.parametrize(
    ("screen", "rows"),
    [
        ("\ufeffa\r\n\r\nb  \r\n", ["a", "", "b"]),
        ("\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x07", ["link"]),
        ("\x1b[4:3ma\x1b[>4;2mb\x1b[<uc\x1b(Bd\x1bPq\x1b\\e", ["abcde"]),
        ("\x1b]unended\nnext", ["", "next"]),
        ("日\x1b[2m\tb", ["日      b"]),
        ("a\u200bbc ⚠️ 👩‍💻x", ["a\u200bbc ⚠️ 👩‍💻x"]),
    ],
)
def test_plain_rows(screen, rows):
    assert grid(screen).rows == rows


@pytest.mark.parametrize(
    ("parameters", "style"),
    [
        ("2", Style(dim=True)),
        ("2;22;3", Style(italic=True)),
        ("7;", PLAIN),
        ("38;2;2;3;7", Style(fg=(2, 3, 7))),
        ("38:2::10:20:30;2", Style(fg=(10, 20, 30), dim=True)),
        ("48:2:10:20:30", Style(bg=(10, 20, 30))),
        ("48;5;232", Style(bg=(8, 8, 8))),
        ("58;5;2", PLAIN),
        ("4:3", PLAIN),
        ("38;5", PLAIN),
        ("90", Style(fg=(127, 127, 127))),
    ],
)
def test_styles(parameters, style):
    assert grid(f"\x1b[{parameters}mx").style(0, 0) == style


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (1, 3, 0, 2)])
def test_a_style_stays_open_across_rows(order):
    screen = grid("a\x1b[2m\nb\nc\x1b[0m\x1b[3m\nd")
    expected = [PLAIN, Style(dim=True), Style(dim=True), Style(italic=True)]
    assert [screen.style(y, 0) for y in order] == [expected[y] for y in order]


def test_joined_rows_are_cut_again():
    screen = grid("ab\x1b[2mc日本e\nabcd", cols=4, rows_joined=True)
    assert screen.rows == ["abc", "日本", "e", "abcd"]
    assert screen.style(2, 0).dim


def test_columns_count_cells():
    assert [index_at("日e\u0301x", column) for column in range(6)] == [0, 0, 1, 3, 4, 5]
    assert graphemes("e\u0301👩‍💻\r\n") == ["e\u0301", "👩‍💻", "\r\n"]


def test_a_narrow_screen_is_read_without_the_slow_imports():
    program = """
import sys
from fm_deliver.composer.read import read
from tests.composer.screens import AGENTS, HARNESSES, screen
for agent in AGENTS:
    for case in ("idle-after-turn", "busy-draft"):
        read(screen(f"{agent}/{case}"), HARNESSES)
print(*{"pyte", "regex", "wcwidth"} & set(sys.modules))
"""
    root = __file__.rpartition("tests")[0]
    assert subprocess.check_output([sys.executable, "-c", program], cwd=root).split() == []
