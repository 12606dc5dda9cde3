"""Every recording, through what each backend loses, read as every harness."""

from functools import reduce

import pytest
from msgspec.structs import replace

from fm_deliver.composer.read import read
from tests.composer import screens
from tests.composer.screens import CAPTURES, EDGE_CASES, HARNESSES, load_all

RECORDINGS = load_all(CAPTURES)
EMPTY = {each.name for each in RECORDINGS if each.truth["composer"] == "empty"}


def cursor_lost(capture):
    return replace(capture, cursor=None, cursor_visible=None)


def hidden_cursor_lost(capture):
    if capture.cursor_visible:
        return capture
    return replace(capture, cursor=None)


def with_processes(lose):
    return lambda capture: replace(lose(capture), foreground=capture.foreground)


# The steps from a full capture, and the share of empty composers that must still be found.
LOSSES = {
    "tmux, pty, cmux-tui, cmux, kitty": ([], 1),
    "any of those behind ssh": ([screens.no_processes], 1),
    "zellij": ([hidden_cursor_lost], 0.95),
    "zellij behind ssh": ([hidden_cursor_lost, screens.no_processes], 0.95),
    "herdr": ([cursor_lost], 0.95),
    "herdr behind ssh": ([screens.no_cursor], 0.95),
    "the cursor alone": ([screens.no_styles], 0.95),
    "cmux without replay": ([with_processes(screens.plain)], 0.85),
    "plain text": ([screens.plain], 0.85),
    "plain text with joined rows": ([screens.joined], 0.85),
    "orca": ([screens.no_blank_rows], 0.85),
}


def read_as_empty(recordings, steps, name_for):
    lossy = {each.name: reduce(lambda c, lose: lose(c), steps, each.capture) for each in recordings}
    found = {
        each.name
        for each in recordings
        if read(lossy[each.name], HARNESSES, name_for(each)).composer == "empty"
    }
    # With neither styles nor cursor, a placeholder's words are the placeholder.
    blind = {name for name, each in lossy.items() if not each.styled and each.cursor is None}
    return {name for name in found if not (name in blind and name.endswith("draft-placeholder"))}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("named", [False, True], ids=["unnamed", "named"])
def test_empty_composers_are_found_and_no_other_is(loss, named):
    steps, least_found = LOSSES[loss]
    found = read_as_empty(RECORDINGS, steps, lambda each: each.harness if named else None)
    assert found - EMPTY == set()
    assert len(found) >= least_found * len(EMPTY)


@pytest.mark.parametrize("loss", LOSSES)
def test_no_harness_sees_an_empty_composer_in_anothers_draft_or_dialog(loss):
    others = [each for each in RECORDINGS if each.name not in EMPTY]
    false = {
        (harness, name)
        for harness in HARNESSES
        for name in read_as_empty(others, LOSSES[loss][0], lambda _, harness=harness: harness)
    }
    assert false == set()


@pytest.mark.parametrize("loss", LOSSES)
def test_scrolled_and_wide_drafts_are_never_empty(loss):
    drafts = [each for each in load_all(EDGE_CASES) if (each.truth.get("text") or "").strip()]
    assert drafts
    assert read_as_empty(drafts, LOSSES[loss][0], lambda _: None) == set()
