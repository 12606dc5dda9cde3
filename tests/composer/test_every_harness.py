"""No harness does harm on another agent's screen. A new harness or recording joins by itself."""

import pytest

from fm_deliver.composer.identify import identify
from fm_deliver.composer.read import read
from tests.composer.screens import CAPTURES, EDGE_CASES, HARNESSES, load

EVERY = [load(path) for folder in (CAPTURES, EDGE_CASES) for path in sorted(folder.rglob("*.ansi"))]
OCCUPIED = [
    each for each in EVERY if each.truth.get("composer") == "pending" or each.truth.get("dialog")
]


@pytest.mark.parametrize("name", HARNESSES)
def test_forced_on_any_draft_or_dialog_it_is_not_empty(name):
    assert OCCUPIED
    wrong = [
        each.name
        for each in OCCUPIED
        if each.truth["composer"] != "empty"
        and read(each.capture, HARNESSES, name).composer == "empty"
    ]
    assert wrong == []


def test_no_agents_processes_are_taken_for_anothers():
    seen = {(each.harness, each.capture.foreground) for each in EVERY if each.harness}
    taken = {(name, identify(foreground, HARNESSES).harness) for name, foreground in seen}
    assert {(name, other) for name, other in taken if other not in (name, None)} == set()
    assert {other for _, other in taken} >= HARNESSES.keys() & {
        name for name, foreground in seen if foreground
    }
