"""The promises, under any order of readings, faults and crashes."""

from itertools import chain, repeat

from hypothesis import given, settings
from hypothesis import strategies as st

from fm_deliver.delivery.machine import Machine
from fm_deliver.delivery.progress import Verdict
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import Terms
from fm_deliver.model.rules import Pattern
from tests.delivery.world import World, empty, harness, pending, unknown

TEXT = "Run the tests."
TICK = 0.3
EVENTS = ["busy", "stalled", "torn", "swallow_paste", "swallow_submit", "newline", "dialog"]
EVENTS += ["type", "clear", "die", "crash", "crash_before_write", *["nothing"] * 14]

terms = st.builds(
    Terms,
    wait=st.just(3),
    timeout=st.just(3),
    when_busy=st.sampled_from(["auto", "wait", "refuse"]),
)
submit_rules = st.fixed_dictionaries(
    {"mid_turn": st.booleans(), "least_gap_ms": st.sampled_from([0, 50])}
)
history = st.lists(st.sampled_from([f"> {TEXT}", "> other", "Done.", "Run"]), max_size=3)
activity = st.sampled_from(["idle", "busy"])
readings = st.one_of(
    st.builds(lambda rows, a: empty(*rows, activity=a), history, activity),
    st.builds(
        lambda text, rows, a, end: pending(text, *rows, activity=a, cursor_at_end=end),
        st.sampled_from([TEXT, TEXT, "Run the", f"x{TEXT}", f"{TEXT}x", "tests.", " ", "¬"]),
        history,
        activity,
        st.sampled_from([True, True, None, False]),
    ),
    st.builds(lambda rows: unknown(Reason.DIALOG, "blocked", *rows), history),
    st.builds(lambda rows: unknown(Reason.NO_COMPOSER, "unknown", *rows), history),
    st.builds(lambda rows: unknown(Reason.AGENT_GONE, "gone", *rows), history),
)


@settings(max_examples=1500)
@given(st.lists(readings, max_size=30), terms, st.booleans())
def test_any_order_of_readings_gives_one_submit_after_an_exact_echo(sequence, terms, mid_turn):
    machine = Machine(TEXT, terms, {"model": harness(mid_turn=mid_turn)}, 0)
    pastes = submits = 0
    for tick, reading in enumerate([empty(), *sequence]):
        action = machine.decide(reading, tick * TICK)
        if isinstance(action, Verdict):
            if action.outcome in ("delivered", "queued"):
                assert pastes
                assert f"> {TEXT}" in reading.layout.history
                assert reading.text != TEXT
            elif action.outcome != "unconfirmed":
                assert not submits
            return
        if action and action.pieces:
            assert reading.composer == "empty"
            assert not submits
            pastes += 1
        elif action and "Enter" in action.keys:
            assert (reading.composer, reading.text) == ("pending", TEXT)
            assert reading.layout.cursor_at_end is not False
            assert reading.activity == "idle" or mid_turn
            submits += 1
            assert submits == 1
        elif action and action.keys == ("C-u",):
            assert (reading.activity, f"> {TEXT}" in reading.layout.history) == ("gone", True)
        elif action:
            assert reading.composer == "pending"
        if action:
            machine.wrote(action, tick * TICK)


@settings(max_examples=3000)
@given(
    st.lists(st.sampled_from(EVENTS), max_size=60),
    terms,
    submit_rules,
    st.booleans(),
    st.sampled_from([TEXT, "Run this:\nthe tests."]),
)
def test_faults_and_crashes_bring_no_harm_no_lie_and_no_double(
    events, terms, submit, sent_before, text
):
    world = World()
    world.history = [f"> {text}", "Done."] * sent_before
    harnesses = {"model": harness(**submit)}
    machine = Machine(text, terms, harnesses, 0)
    journalled = None
    presses = recoveries = 0
    for tick, event in enumerate(chain(events, repeat("nothing", 400))):
        now = tick * TICK
        if not event.startswith("crash"):
            world.happen(event)
        reading = world.reading()
        action = machine.decide(reading, now)
        crashed = event.startswith("crash")
        if isinstance(action, Verdict):
            if action.outcome != "unconfirmed" or recoveries > 5:
                break
            journalled, crashed = machine.progress, True
        elif action:
            journalled = action.then
            if event != "crash_before_write":
                if "Enter" in action.keys:
                    recovering = recoveries or (submit["least_gap_ms"] and "\n" in world.composer)
                    assert not presses or (recovering and reading.activity == "idle")
                    assert not (presses and world.unread), "pressed again at a frozen agent"
                    presses += 1
                if "\n" in "".join(action.pieces):
                    assert world.knocks_read, "a line end went to an agent that had read nothing"
                world.write(action)
                machine.wrote(action, now)
        if crashed and journalled:
            recoveries += 1
            machine = Machine(text, terms, harnesses, now, ("model", journalled))
    assert isinstance(action, Verdict), "it never ended"
    if world.stalled:
        world.happen("stalled")
    assert world.submitted in ([], [text])
    assert presses <= 2
    assert world.approvals == world.draft_lost == 0
    if action.outcome in ("delivered", "queued"):
        assert world.submitted == [text]
    elif action.outcome != "unconfirmed":
        assert world.submitted == []
        assert world.dead or "Run" not in world.composer


def test_a_submit_key_that_became_a_newline_is_pressed_again_in_the_same_send():
    world = World()
    machine = Machine(TEXT, Terms(wait=3, timeout=3), {"model": harness(least_gap_ms=50)}, 0)
    for tick in range(30):
        world.newline = "\n" not in world.composer
        action = machine.decide(world.reading(), tick * TICK)
        if isinstance(action, Verdict):
            break
        if action:
            world.write(action)
            machine.wrote(action, tick * TICK)
    assert action == Verdict("delivered", Reason.IN_HISTORY)
    assert (world.submitted, machine.progress.presses) == ([TEXT], 2)


def test_a_submit_key_that_a_starting_agent_turned_down_is_pressed_again_in_the_same_send():
    world = World()
    world.swallow_submit = True
    rules = harness(too_early=Pattern("^Still starting"))
    machine = Machine(TEXT, Terms(wait=3, timeout=3), {"model": rules}, 0)
    for tick in range(30):
        if machine.progress.presses and not world.history:
            world.swallow_submit, world.history = False, ["Still starting"]
        action = machine.decide(world.reading(), tick * TICK)
        if isinstance(action, Verdict):
            break
        if action:
            world.write(action)
            machine.wrote(action, tick * TICK)
    assert action == Verdict("delivered", Reason.IN_HISTORY)
    assert (world.submitted, machine.progress.presses) == ([TEXT], 2)


def test_a_refusal_names_the_draft_if_the_last_look_caught_a_repaint():
    blank = unknown(Reason.NO_COMPOSER, "unknown")

    def refusal(hidden_from):
        machine = Machine(TEXT, Terms(wait=3, timeout=3), {"model": harness()}, 0)
        assert machine.decide(pending("mine"), 0) is None
        assert machine.decide(blank, hidden_from) is None
        return machine.decide(blank, 3)

    assert refusal(hidden_from=2.8) == Verdict("deferred", Reason.DRAFT)
    assert refusal(hidden_from=1) == Verdict("deferred", Reason.NO_COMPOSER)


def test_a_command_is_not_proven_by_a_repaint():
    machine = Machine("/model", Terms(wait=3, timeout=9, command=True), {"model": harness()}, 0)
    for reading in (empty(), pending("/model")):
        machine.wrote(machine.decide(reading, 0), 0)
    blank = unknown(Reason.NO_COMPOSER, "unknown")
    looks = [(blank, 0.1), (pending("/model"), 0.2), (blank, 2), (blank, 3)]
    assert [machine.decide(*look) for look in looks] == [
        *(None, None, None),
        Verdict("delivered", Reason.COMMAND_RAN),
    ]
