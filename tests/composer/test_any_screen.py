from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from fm_deliver.composer.read import read
from fm_deliver.model.capture import Capture
from tests.composer.screens import CAPTURES, EDGE_CASES, HARNESSES, VIEWS, load_all

PIECES = [
    *"\n\n\t\r ❯›>!→│┃╹╭╮╰╯█↑↓●日\u200d\ufe0f\x1b\x07\ud800",
    *("  ", "─" * 12, "▄" * 12, "▀" * 12, "1. a", "\x1b[7m", "\x1b[2m", "\x1b[38;5m", "\x1b]"),
]
text = st.one_of(
    st.binary().map(lambda data: data.decode(errors="replace")),
    st.lists(st.sampled_from(PIECES), max_size=60).map("".join),
)
position = st.one_of(st.integers(-1, 45), st.integers())
names = st.sampled_from([None, *HARNESSES])
recordings = st.sampled_from(
    [each.capture for folder in (CAPTURES, EDGE_CASES, VIEWS) for each in load_all(folder)]
)


def check(capture, named):
    reading = read(capture, HARNESSES, named)
    if reading.composer != "unknown":
        assert reading.harness in HARNESSES
        assert (reading.text is None) == (reading.composer == "empty")


@settings(max_examples=300)
@given(
    st.builds(
        Capture,
        screen=text,
        styled=st.booleans(),
        cols=st.none() | position,
        cursor=st.none() | st.tuples(position, position),
        rows_joined=st.booleans(),
        blank_rows_dropped=st.booleans(),
    ),
    names,
)
def test_any_text_is_read(capture, named):
    check(capture, named)


@settings(max_examples=300)
@given(recordings, st.integers(0, 3000), st.integers(0, 300), text, st.booleans(), names)
def test_a_damaged_recording_is_read(capture, from_end, length, patch, keep_cursor, named):
    start = max(len(capture.screen) - from_end, 0)
    damaged = capture.screen[:start] + patch + capture.screen[start + length :]
    cursor = capture.cursor if keep_cursor else None
    check(replace(capture, screen=damaged, cursor=cursor, foreground=None), named)
