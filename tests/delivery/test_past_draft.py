"""What the state machine does about a draft that may be passed, and one that comes back."""

import pytest
from msgspec.structs import replace

from fm_deliver.delivery.machine import Machine
from fm_deliver.delivery.progress import Progress, Signs, Verdict
from fm_deliver.delivery.sight import PROBE
from fm_deliver.delivery.transitions import Phase
from fm_deliver.model.delivery_rules import PastDraftRules, StashRules
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import Terms
from fm_deliver.model.rules import Pattern
from tests.delivery.world import empty, harness, pending

TEXT = "Run the tests."
STASH = StashRules(key="C-s", taken=Pattern("stashed"), in_view=Pattern(""))
HARNESSES = {"model": replace(harness(), past_draft=PastDraftRules(stash=STASH))}
TERMS = Terms(wait=3, timeout=9, past_draft=True)
STILL, NOTHING = Signs(way_past="stash"), Signs()
IN_DOUBT = Verdict("unconfirmed", Reason.NO_PROOF)


def next_step(machine, reading, signs=NOTHING):
    return next(filter(None, (machine.decide(reading, tick / 2, signs) for tick in range(60))))


def stashed():
    machine = Machine(TEXT, TERMS, HARNESSES, 0)
    write = machine.decide(pending("mine"), 0, STILL)
    assert write.keys == ("C-s",)
    machine.wrote(write, 0)
    return machine


def test_after_the_stash_key_the_agent_has_to_show_that_it_reads():
    assert next_step(stashed(), empty()).pieces == (PROBE,)


@pytest.mark.parametrize("text", ["mine", "a person is back"])
def test_the_stash_key_is_never_pressed_again(text):
    assert next_step(stashed(), pending(text), STILL) == Verdict("deferred", Reason.DRAFT)


def test_it_is_not_pressed_while_somebody_types():
    machine, typing = Machine(TEXT, TERMS, HARNESSES, 0), replace(STILL, typing=True)
    assert next_step(machine, pending("mine"), typing) == Verdict("deferred", Reason.TYPING)


@pytest.mark.parametrize("recovering", [False, True])
@pytest.mark.parametrize("draft", [TEXT, f"{TEXT} And more.", f"First this. {TEXT}", PROBE])
def test_a_draft_that_comes_back_gets_no_key_however_like_ours_it_is(draft, recovering):
    machine = Machine(TEXT, TERMS, HARNESSES, 0)
    for reading in (empty(), pending(TEXT)):
        machine.wrote(machine.decide(reading, 0, Signs(stashed=True)), 0)
    if recovering:
        machine = Machine(TEXT, TERMS, HARNESSES, 0, ("model", machine.progress))
    assert next_step(machine, pending(draft)).outcome == "unconfirmed"


@pytest.mark.parametrize("reading", [empty(), pending(TEXT), empty(f"> {TEXT}")])
def test_no_screen_settles_what_went_through_a_channel(reading):
    left = Progress(phase=Phase.SUBMITTED, presses=1, by_channel=True)
    assert next_step(Machine(TEXT, TERMS, HARNESSES, 0, ("model", left)), reading) == IN_DOUBT
