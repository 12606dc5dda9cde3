"""What a send needs from the screens of other releases, and what is claimed about them."""

import pytest
from msgspec.structs import replace

from fm_deliver.composer.read import read
from fm_deliver.delivery.proof import Evidence
from tests.composer.screens import EDGE_CASES, HARNESSES, load, load_all, name_of
from tests.live.versions.releases import SUPPORTED, recorded

RECORDINGS = load_all(EDGE_CASES / "versions")


@pytest.mark.parametrize("recording", RECORDINGS, ids=name_of)
def test_a_queued_message_is_seen_as_queued_and_nothing_else_is(recording):
    case, _, turn = recording.name.partition("/")[2].partition("-")
    evidence = Evidence(f"mid turn {turn} note", HARNESSES[recording.harness])
    shown = evidence.measure(read(recording.capture, HARNESSES))
    assert bool(shown.queue_marks) is (case == "queued")
    assert shown.long_heads or case != "queued"


@pytest.mark.parametrize(("rows", "clipped"), [(40, True), (41, True), (42, False), (30, False)])
def test_a_composer_at_its_greatest_height_may_have_scrolled_with_no_mark(rows, clipped):
    full = load(EDGE_CASES / "versions/claude-2.1.311/draft-scrolled.ansi").capture
    assert read(replace(full, rows=rows), HARNESSES).layout.clipped is clipped


@pytest.mark.parametrize("release", SUPPORTED, ids=str)
def test_a_supported_release_has_passed_and_its_harness_says_so(release):
    assert set(recorded()[release].values()) == {True}
    assert release.version in HARNESSES[release.name].checked.versions
