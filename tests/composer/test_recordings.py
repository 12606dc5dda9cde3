import pytest
from msgspec.structs import replace

from fm_deliver.composer.read import read
from tests.composer import screens
from tests.composer.screens import CAPTURES, EDGE_CASES, HARNESSES, load_all, name_of, squeeze

RECORDINGS = load_all(CAPTURES)


def true_activity(truth):
    if not truth["alive"]:
        return "gone"
    return "blocked" if truth["dialog"] else "busy" if truth["busy"] else "idle"


@pytest.mark.parametrize("recording", RECORDINGS, ids=name_of)
def test_is_read_right_with_and_without_its_processes(recording):
    truth = recording.truth
    for capture in (recording.capture, screens.no_processes(recording.capture)):
        reading = read(capture, HARNESSES)
        assert (reading.composer, reading.activity) == (truth["composer"], true_activity(truth))
        assert reading.harness == (recording.harness if truth["alive"] else None)
        if truth["text"] and "chip" not in recording.name:
            assert squeeze(reading.text) == squeeze(truth["text"])
            assert reading.layout.cursor_at_end
            assert not reading.layout.clipped
            assert truth["text"] not in " ".join(reading.evidence)


@pytest.mark.parametrize("recording", load_all(CAPTURES, "paste-chip"), ids=name_of)
def test_a_chip_fits_its_harness(recording):
    shown = squeeze(read(recording.capture, HARNESSES).text)
    assert any(chip.fullmatch(shown) for chip in HARNESSES[recording.harness].paste.chips)


@pytest.mark.parametrize("recording", load_all(CAPTURES, "busy-queued"), ids=name_of)
def test_the_history_holds_the_proof_of_a_queued_message(recording):
    history = read(recording.capture, HARNESSES).layout.history
    proof = HARNESSES[recording.harness].proof
    assert proof.queued.search("\n".join(history))
    starts = [row[found.end() :] for row in history if (found := proof.sent.match(row))]
    assert any(start.startswith("then run the linter") for start in starts)


@pytest.mark.parametrize("recording", load_all(CAPTURES, "draft-*"), ids=name_of)
def test_crlf_and_a_byte_order_mark_change_nothing(recording):
    capture = recording.capture
    saved = replace(capture, screen="\ufeff" + capture.screen.replace("\n", "\r\n"))
    assert read(saved, HARNESSES) == read(capture, HARNESSES)


@pytest.mark.parametrize("recording", load_all(EDGE_CASES), ids=name_of)
def test_edge_case(recording):
    reading = read(recording.capture, HARNESSES)
    case = recording.name.partition("-")[2]
    assert (reading.harness, reading.composer) == (recording.harness, recording.truth["composer"])
    assert reading.layout.clipped == case.startswith("scrolled")
    assert reading.layout.cursor_at_end == (case not in ("home", "scrolled-up"))
    if case == "scrolled":
        assert len(reading.text) > 50
        assert squeeze(recording.truth["text"]).endswith(squeeze(reading.text))
    elif case == "scrolled-up":
        assert squeeze(reading.text) in squeeze(recording.truth["text"])
    elif case in ("hint", "space", "newline"):
        assert reading.text == recording.truth["text"]
