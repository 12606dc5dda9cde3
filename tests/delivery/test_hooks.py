"""What the state machine makes of an agent whose hook can refuse a message."""

import pytest
from msgspec.structs import replace

from fm_deliver.delivery.details import refusal_detail
from fm_deliver.delivery.machine import Machine
from fm_deliver.delivery.progress import Signs, Verdict
from fm_deliver.delivery.sight import PROBE
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import Terms
from fm_deliver.model.rules import Pattern
from tests.delivery.world import empty, harness, pending, unknown

TEXT = "Run the tests."
TERMS = Terms(wait=3, timeout=9)
HOOKED, LOGGED = Signs(hooked=True), Signs(hooked=True, refused=True)
REFUSED = Verdict("failed", Reason.HOOK_REFUSED)
NOTICE = "^(?P<passing>Not sent)"


def harnesses(refused="^Blocked: (?P<words>.*)", **submit):
    plain = harness(mid_turn=True, **submit)
    proof = replace(plain.proof, refused=Pattern(refused))
    return {"model": replace(plain, proof=proof)}


def submitted(signs=HOOKED, *history, activity="idle", **submit):
    machine = Machine(TEXT, TERMS, harnesses(**submit), 0)
    for reading in (empty(*history, activity=activity), pending(TEXT, activity=activity)):
        machine.wrote(machine.decide(reading, 0, signs=signs), 0)
    return machine


def next_step(machine, reading, signs=HOOKED, start=0):
    steps = (machine.decide(reading, start + tick / 2, signs=signs) for tick in range(30))
    return next(filter(None, steps))


def test_a_new_row_proves_nothing():
    assert next_step(submitted(), empty(f"> {TEXT}")) == Verdict("unconfirmed", Reason.NO_PROOF)


def test_a_refusal_in_the_log_fails_the_send():
    assert next_step(submitted(), empty(f"> {TEXT}"), LOGGED) == REFUSED


def test_only_a_new_refusal_on_the_screen_counts():
    machine = submitted(Signs(), "Blocked: old")
    assert next_step(machine, empty("Blocked: old", f"> {TEXT}"), Signs()).outcome == "delivered"
    machine, shown = submitted(Signs(), "Blocked: old"), empty("Blocked: old", "Blocked: no")
    assert (next_step(machine, shown, Signs()), machine.refusal(shown)) == (REFUSED, "no")


def test_a_passing_notice_may_go_first_so_that_the_next_one_is_seen():
    machine, notice = Machine(TEXT, TERMS, harnesses(NOTICE), 0), empty("Not sent")
    assert [machine.decide(notice, now) for now in (0, 2)] == [None, None]
    for reading in (empty(), pending(TEXT)):
        machine.wrote(machine.decide(reading, 2), 2)
    assert next_step(machine, notice, Signs(), 2) == REFUSED


def test_a_notice_that_stays_keeps_no_message_out():
    machine = Machine(TEXT, TERMS, harnesses(NOTICE), 0)
    assert next_step(machine, empty("Not sent"), Signs()).pieces == (TEXT,)


@pytest.mark.parametrize("signs", [HOOKED, LOGGED])
def test_text_that_is_put_back_is_erased_and_never_submitted_again(signs):
    machine = submitted(activity="idle" if signs.refused else "busy")
    assert machine.decide(empty(f"> {TEXT}"), 0, signs=HOOKED) is None
    erasure = next_step(machine, pending(TEXT), signs)
    assert set(erasure.keys) == {"Backspace"}
    machine.wrote(erasure, 1)
    assert next_step(machine, empty(f"Original prompt: {TEXT}"), signs, 1) == REFUSED


def probed_in_a_turn():
    machine = submitted(activity="busy", beside_dialog=True)
    probe = next_step(machine, pending(TEXT, activity="busy"))
    assert probe.pieces == (PROBE,)
    machine.wrote(probe, 1)
    return machine


def test_text_that_came_back_between_two_looks_is_erased():
    machine = probed_in_a_turn()
    for shown, presses in ((TEXT + PROBE, 1), (TEXT, len(TEXT) + 1)):
        erasure = next_step(machine, pending(shown, activity="busy"), start=1)
        assert erasure.keys == ("Backspace",) * presses
        machine.wrote(erasure, 1)
    assert next_step(machine, empty(activity="busy"), start=1) == REFUSED


def test_a_key_that_was_only_read_late_is_no_refusal():
    machine, row = probed_in_a_turn(), f"queued: {TEXT}"
    machine.wrote(next_step(machine, pending(PROBE, row, activity="busy"), start=1), 1)
    assert next_step(machine, empty(row, activity="busy"), start=1).outcome == "queued"


def test_a_recovery_erases_what_a_hook_has_put_back():
    machine = Machine(TEXT, TERMS, harnesses(), 0, ("model", submitted().progress))
    assert set(next_step(machine, pending(TEXT), LOGGED).keys) == {"Backspace"}


def test_text_that_a_person_calls_back_is_no_refusal():
    machine = submitted()
    assert machine.decide(empty(f"> {TEXT}"), 0, signs=HOOKED) is None
    assert next_step(machine, pending(TEXT, f"> {TEXT}")).outcome == "unconfirmed"


def test_a_draft_that_quotes_the_message_is_left_whole():
    machine = submitted()
    assert machine.decide(empty(f"> {TEXT}"), 0, signs=HOOKED) is None
    assert next_step(machine, pending(f"I said: {TEXT}"), LOGGED) == REFUSED


def test_a_refusal_stays_open_while_the_composer_cannot_be_seen():
    hidden = unknown(Reason.COPY_MODE, "unknown")
    assert next_step(submitted(), hidden, LOGGED).outcome == "unconfirmed"


def test_a_queue_proves_it_only_if_the_hook_has_already_run():
    queued = empty(f"queued: {TEXT}", activity="busy")
    assert next_step(submitted(activity="busy"), queued).outcome == "queued"
    late = Machine(TEXT, TERMS, harnesses(hooks_run_late=True), 0)
    assert next_step(late, empty(activity="busy")) == Verdict("deferred", Reason.BUSY)


def test_a_stalled_queue_is_moved_once():
    machine = submitted(hooks_run_late=True, stalled_queue_key="C-s")
    nudge = next_step(machine, stalled := empty(f"queued: {TEXT}"))
    machine.wrote(nudge, 1)
    assert (nudge.keys, next_step(machine, stalled, start=1).outcome) == (("C-s",), "unconfirmed")


def test_a_receipt_has_the_hooks_words_without_the_message():
    detail = refusal_detail(f"not allowed:\n{TEXT}", TEXT)
    assert ("not allowed" in detail, TEXT in detail) == (True, False)
