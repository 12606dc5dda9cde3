"""What a recovery makes of a screen that an earlier sender left."""

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from fm_deliver.delivery.machine import Machine
from fm_deliver.delivery.progress import Verdict, Write
from fm_deliver.model.delivery_rules import PasteRules, SplitRules
from fm_deliver.model.request import Terms
from tests.delivery.world import World, empty, harness, pending

SPLIT = PasteRules(split=SplitRules(up_to_bytes=10_000, chars=40, newlines=2))
HARNESSES = {"model": replace(harness(mid_turn=True), paste=SPLIT)}
TERMS = Terms(wait=3, timeout=3)
TICK = 0.3
ENDING = "and then tell me which of the tests still fail."


def first_step_of_recovery(text, before, now):
    sender = Machine(text, TERMS, HARNESSES, 0)
    for reading in (before, pending("¬"), before):
        if (paste := sender.decide(reading, 0)).then.phase == "pasted":
            break
        sender.wrote(paste, 0)
    machine = Machine(text, TERMS, HARNESSES, 0, ("model", paste.then))
    return next(filter(None, (machine.decide(now, tick * TICK) for tick in range(20))))


def test_half_of_a_text_that_repeats_itself_is_not_submitted():
    line = "the same line, over and over and again\n"
    step = first_step_of_recovery((line * 9).strip(), empty(), pending(line * 2, clipped=True))
    assert set(step.keys) == {"Backspace"}


def test_an_earlier_message_that_ends_alike_is_no_proof_when_it_leaves_the_queue():
    before, now = empty("queued: Lint...", activity="busy"), empty(f"> Lint, {ENDING}")
    step = first_step_of_recovery(f"Build, {ENDING}", before, now)
    assert isinstance(step, Write)
    assert step.pieces == ("¬",)


@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), st.booleans()), max_size=6))
def test_however_often_its_senders_are_killed_a_message_arrives_once(deaths):
    """Each dies at some write, with some of it done, and the agent may be slow to show that."""
    text, world = f"Build, {ENDING}", World()
    machine, writes = Machine(text, TERMS, HARNESSES, 0), 0
    for tick in range(400):
        action = machine.decide(world.reading(), now := tick * TICK)
        if world.stalled:
            world.happen("stalled")
        if isinstance(action, Verdict):
            if action.outcome != "deferred":
                break
            machine = Machine(text, TERMS, HARNESSES, now)
        elif action and deaths and deaths[0][0] == writes:
            _, done, world.stalled = deaths.pop(0)
            keys = action.keys if done else ()
            world.write(replace(action, pieces=action.pieces[:done], keys=keys))
            writes = 0
            machine = Machine(text, TERMS, HARNESSES, now, ("model", action.then))
        elif action:
            world.write(action)
            machine.wrote(action, now)
            writes += 1
    assert action.outcome == "delivered"
    assert (world.submitted, world.composer) == ([text], "")


def test_a_short_leftover_is_not_found_in_a_persons_words():
    assert first_step_of_recovery("ok", empty(), pending("take a look")).outcome == "unconfirmed"


def test_an_agent_that_is_slow_to_erase_the_knock_gets_one():
    machine = Machine("one\ntwo", Terms(wait=0, timeout=9), HARNESSES, 0)
    for reading in (empty(), pending("¬")):
        machine.wrote(machine.decide(reading, 0), 0)
    assert machine.decide(pending("¬"), 4) is None
    assert "".join(machine.decide(empty(), 5).pieces) == "one\ntwo"
