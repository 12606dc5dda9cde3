"""An older message on the screen is no proof of ours, however the agent repaints it."""

import pytest

from fm_deliver.delivery.machine import Machine
from fm_deliver.delivery.progress import Verdict
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import Terms
from tests.delivery.world import empty, harness, pending

TEXT = "Please run the tests 2"
SIMILAR, SAME = "> Please run the tests 1", f"> {TEXT}"


def next_step(machine, reading):
    return next(filter(None, (machine.decide(reading, tick / 2) for tick in range(30))))


def written(*readings):
    machine = Machine(TEXT, Terms(wait=3, timeout=9), {"model": harness()}, 0)
    for reading in readings:
        machine.wrote(next_step(machine, reading), 0)
    return machine


@pytest.mark.parametrize("older", [SIMILAR, SAME])
@pytest.mark.parametrize("composer", [empty, lambda *rows: pending(f"{TEXT}x", *rows)])
@pytest.mark.parametrize("misdrawn", [False, True])
def test_a_repaint_before_the_submit_key_proves_nothing(older, composer, misdrawn):
    first = ("> Plxxse run", "Done.") if misdrawn else (older, "A tip")
    machine = written(empty(*first), pending(TEXT, older, "Done."))
    assert next_step(machine, composer(older, "Done.")).outcome == "unconfirmed"


def test_a_copy_that_a_tall_composer_hid_proves_nothing():
    machine = written(empty(SAME, "Done."), pending(TEXT, "Done."))
    assert next_step(machine, empty(SAME, "Done.")).outcome == "unconfirmed"


def test_a_similar_message_proves_nothing_while_the_composer_holds_text():
    machine = written(empty(SIMILAR, "A tip"), pending(TEXT, SIMILAR, "A tip"))
    assert next_step(machine, pending(f"{TEXT}x", SIMILAR, "Done.")).outcome == "unconfirmed"


def test_a_copy_that_takes_the_place_of_an_older_one_is_proof():
    machine = written(empty(SAME, "A tip"), pending(TEXT, SAME, "Done."))
    assert next_step(machine, empty("Done.", SAME)).outcome == "delivered"


@pytest.mark.parametrize(
    ("shown", "verdict"),
    [
        (pending("x", SAME), Verdict("deferred", Reason.FOREIGN_TEXT)),
        (empty(SAME), Verdict("unconfirmed", Reason.NO_PROOF)),
    ],
)
def test_the_screen_cannot_prove_what_we_have_erased(shown, verdict):
    machine = written(empty(), pending(TEXT), pending(f"x{TEXT}"))
    assert machine.progress.withdrawn
    assert next_step(machine, shown) == verdict
