"""Other projects' recordings, of other versions and set-ups. They are not in the repository."""

import pytest

from fm_deliver.composer.read import read
from tests.composer.screens import HARNESSES, load
from tests.support.needs import THIRD_PARTY

pytestmark = pytest.mark.third_party

FOLDER = THIRD_PARTY / "public-captures"


def recordings(folder):
    paths = sorted((FOLDER / folder).iterdir())
    return [load(path) for path in paths if path.suffix in (".ansi", ".txt")]


def test_nine_in_ten_are_right_and_none_is_a_false_empty():
    verdicts = [
        (each.name, each.truth["composer"], read(each.capture, HARNESSES).composer)
        for each in recordings("mixed")
    ]
    wrong = [(name, got) for name, truth, got in verdicts if got != truth]
    assert len(wrong) <= len(verdicts) / 10
    assert [name for name, got in wrong if got == "empty"] == []


def test_every_cursor_screen_is_right():
    states = {
        "idle": ("empty", "idle"),
        "busy": ("empty", "busy"),
        "approval": ("unknown", "blocked"),
        "starting": ("unknown", "unknown"),
    }
    readings = {each.name: read(each.capture, HARNESSES) for each in recordings("cursor")}
    assert readings
    assert {name: (got.composer, got.activity) for name, got in readings.items()} == {
        name: states[name.split("-")[1]] for name in readings
    }
