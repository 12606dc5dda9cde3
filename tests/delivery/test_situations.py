"""Deliveries that meet a survey, a slow agent, a killed sender or a failure."""

import subprocess

import pytest
from msgspec.structs import replace

from fm_deliver.delivery.machine import Machine
from fm_deliver.delivery.progress import Verdict
from fm_deliver.model.request import Terms
from tests.composer.screens import HARNESSES
from tests.delivery.world import empty, harness, pending
from tests.support.command import EXECUTABLE, report, run

TERMS = Terms(wait=1, timeout=5)
SECRET = "zebra-crossing-41"


def test_under_a_survey_only_text_that_starts_with_a_digit_waits():
    survey = replace(empty(), layout=replace(empty().layout, stolen_keys="0123456789"))

    def decision(text):
        return Machine(text, TERMS, {"model": harness()}, 0).decide(survey, TERMS.wait)

    assert decision("2 tests fail") == Verdict("deferred", "dialog")
    assert decision("Fix 2 tests").pieces == ("Fix 2 tests",)


@pytest.mark.parametrize(
    ("length", "patient_at", "over_at"), [(10, 5, 6), (615, 20, 21), (100_000, 304, 306)]
)
def test_a_slow_agent_gets_longer_to_take_a_longer_message(length, patient_at, over_at):
    text = "x" * length
    slow = harness(ms_per_char=HARNESSES["agy"].submit.ms_per_char)
    machine = Machine(text, TERMS, {"model": slow}, 0)
    for reading in (empty(), pending(text)):
        machine.wrote(machine.decide(reading, 0), 0)
    assert machine.decide(pending(text), patient_at) is None
    assert machine.decide(pending(text), over_at) == Verdict("unconfirmed", "still_in_composer")


def test_a_sender_killed_with_the_lock_leaves_it_free(agent, tmux_target):
    agent.on("after_paste", "stall")
    with subprocess.Popen([EXECUTABLE, "send", tmux_target, "--timeout=120", "first"]) as sender:
        try:
            agent.wait_until(agent.pastes, "the paste")
            turned_away = report("send", tmux_target, "--wait=0", "second", code=4)
        finally:
            sender.kill()
    assert turned_away["reason"] == "locked"
    agent.resume()
    report("send", tmux_target, "--wait=60", "second")
    assert agent.messages() == ["first", "second"]


def test_no_report_of_a_failure_and_no_buffer_holds_the_message(agent, tmux_server, tmux_target):
    agent.swallow_paste()
    lost = run("send", tmux_target, "--timeout=0.2", "-", stdin=SECRET.encode())
    unsafe = run("send", tmux_target, "--json", "-", stdin=f"{SECRET}\a".encode())
    missing = run("send", tmux_server.target("%99"), "--json", "-", stdin=SECRET.encode())
    assert (lost.code, unsafe.code, missing.code) == (3, 1, 1)
    assert SECRET not in repr([lost, unsafe, missing, run("log", "--json")])
    assert tmux_server.run("list-buffers") == ""
