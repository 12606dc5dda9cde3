"""What a person did between a sender's death and the recovery."""

import pytest

from fm_deliver.delivery.machine import Machine
from fm_deliver.delivery.progress import Verdict
from fm_deliver.model.request import Terms
from tests.delivery.world import World, harness

TEXT = "Please review the parser."
BEFORE = ["> hello", "Hello.", "> thanks", "You are welcome."]


def recovered(history, *, pressed=False):
    harnesses, terms = {"model": harness()}, Terms(wait=3, timeout=3)
    world = World()
    world.history = BEFORE
    sender = Machine(TEXT, terms, harnesses, 0)
    write = sender.decide(world.reading(), 0)
    if pressed:
        world.write(write)
        sender.wrote(write, 0)
        write = sender.decide(world.reading(), 0)
    world.composer, world.history = "", history
    machine = Machine(TEXT, terms, harnesses, 0, ("model", write.then))
    for tick in range(40):
        action = machine.decide(world.reading(), tick / 4)
        if isinstance(action, Verdict):
            return action.outcome
        if action:
            world.write(action)
            machine.wrote(action, tick / 4)
    return None


@pytest.mark.parametrize(
    ("history", "outcome"),
    [
        (BEFORE, "deferred"),
        ([*BEFORE, "A notice."], "deferred"),
        ([*BEFORE, f"> {TEXT}", "Done."], "delivered"),
        ([f"line {n} of a long reply" for n in range(30)], "unconfirmed"),
    ],
)
def test_a_paste_that_has_left_the_composer_is_unsent_only_if_it_would_still_show(history, outcome):
    assert recovered(history) == outcome


@pytest.mark.parametrize("pressed", [False, True])
def test_another_message_with_the_same_opening_is_no_proof(pressed):
    history = [*BEFORE, "> Please review the docs.", "Done."]
    assert recovered(history, pressed=pressed) == ("unconfirmed" if pressed else "deferred")
