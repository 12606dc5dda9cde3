"""`ask` and `wait` with real agents, judged by what the model received and answered."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import fm_deliver
from fm_deliver.places.find import locate
from fm_deliver.places.setup import Setup
from fm_deliver.turns.binding import bound_log
from tests.live.lab import AGENTS, Lab
from tests.live.staging import token
from tests.live.tiers import in_ci

PATIENT = ("--wait", "240", "--timeout", "90")
FAILURE = {401: ("401", "login", "auth"), 429: ("429", "rate")}


def ask(lab, text, *options):
    return lab.home.fm("ask", lab.target, text, *PATIENT, *options, timeout=700)


def test_the_same_question_gets_each_of_its_long_replies(lab):
    question, first_id = f"LINES 200 {token()}", token()
    first, second = ask(lab, question, "--id", first_id), ask(lab, question)
    assert (first.exit_code, second.exit_code) == (0, 0), (first.stderr, second.stderr)
    assert [first.stdout, second.stdout] == [f"{text}\n" for text in lab.model.long_replies[-2:]]
    assert first.stdout != second.stdout

    again = ask(lab, question, "--id", first_id, "--json").json
    assert (again["reply"], again["source"]) == (first.stdout.rstrip(), "log")
    assert lab.model.times_received(question) == 2


@in_ci("claude", "codex", "pi")
def test_a_wait_straight_after_a_send_outlasts_the_turn(lab):
    assert lab.send(f"SLOW 120 {token()}", wait=60, timeout=60).ok
    early = lab.home.fm("wait", lab.target, "--timeout", "0.5", "--json")
    assert (early.exit_code, early.json["reason"]) == (4, "timed_out")
    lab.wait(lambda: lab.model.held, "the model to hold the turn")
    lab.model.release()
    ended = lab.home.fm("wait", lab.target, "--timeout", "60", "--json").json
    assert (ended["reason"], ended["activity"], ended["source"]) == ("reached", "idle", "log")


def gave_up_at(lab):
    with lab.home.as_user():
        setup = Setup()
        endpoint = locate(setup, lab.target)
        return bound_log(endpoint, endpoint.look()).last().time


def failure_cases():
    for name in AGENTS:
        for status in FAILURE:
            quick = (name, status) in (("claude", 401), ("codex", 429))
            yield pytest.param(name, status, marks=() if quick else pytest.mark.soak)


@pytest.mark.parametrize(("name", "status"), list(failure_cases()))
def test_a_failed_turn_ends_ask_and_wait_and_is_named(last_lab, status, report):
    lab = last_lab
    asked = ask(lab, f"FAIL {status} {token()}", "--json", "--timeout", "400")
    ended_at = time.time()
    assert (asked.exit_code, asked.json["reason"]) == (3, "turn_failed"), asked
    waited = lab.home.fm("wait", lab.target, "--timeout", "30", "--json")
    assert (waited.exit_code, waited.json["reason"]) == (1, "turn_failed"), waited
    for ended in (asked, waited):
        assert any(word in ended.json["detail"].lower() for word in FAILURE[status]), ended
    report(
        f"{lab.name} {status}: ask ended {ended_at - gave_up_at(lab):.1f} s after it gave up, "
        f"and wait took {waited.json['elapsed_ms']} ms"
    )


@pytest.mark.parametrize(
    ("name", "count"),
    [("pi", 8), *(pytest.param(name, 50, marks=pytest.mark.soak) for name in AGENTS)],
)
def test_twins_and_two_callers_never_swap_replies(name, count):
    with Lab(name) as one, Lab(name, beside=one) as two, ThreadPoolExecutor(2) as callers:
        if name == "pi":
            # It turns Enter down until its start is over, and the asks should go in together.
            one.enter("/session")
            two.enter("/session")
        # Identical first words are the hardest case for telling the logs apart.
        same = list(callers.map(lambda lab: ask(lab, "LINES 3 same"), (one, two)))
        assert [each.exit_code for each in same] == [0, 0], same
        assert [each.stdout.rstrip() for each in same] == [
            *one.model.long_replies,
            *two.model.long_replies,
        ]

        # Both callers are at one agent for two questions, and then both at the other.
        questions = [((one, two)[n // 2 % 2], token()) for n in range(count - 2)]
        replies = callers.map(lambda each: ask(each[0], f"LINES 3 {each[1]}"), questions)
        for (lab, word), reply in zip(questions, list(replies), strict=True):
            assert reply.exit_code == 0, reply
            assert [reply.stdout.rstrip()] == [r for r in lab.model.long_replies if word in r]


@in_ci("codex")
def test_just_after_a_send_the_agent_is_not_taken_for_idle(lab):
    with lab.home.as_user():
        pane = fm_deliver.attach(lab.target)
        assert pane.wait(timeout=60).ok
        assert pane.send(f"SLOW 120 {token()}", wait=60, timeout=60).ok
        for policy in ("refuse", "wait"):
            assert pane.send("and this", when_busy=policy, wait=0).reason == "busy"
        lab.wait(lambda: lab.model.held, "the model to hold the turn")
        lab.model.release()
        assert pane.wait(timeout=60).ok


@in_ci("codex")
def test_an_ask_collects_the_whole_reply_to_a_send(lab):
    question, id = f"LINES 120 {token()}", token()
    assert lab.send(question, id=id, wait=60, timeout=60).ok
    assert lab.home.fm("wait", lab.target, "--timeout", "60").exit_code == 0
    collected = ask(lab, question, "--id", id, "--json").json
    assert (collected["reply"], collected["source"]) == (lab.model.long_replies[-1], "log")
