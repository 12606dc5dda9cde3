"""A busy agent gets the message queued, or after its turn. The turn is never cut short."""

import json
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.live.judging import PATIENT, model_gains
from tests.live.staging import hold_turn, token

QUEUES_SAFELY = {"claude", "codex", "pi"}


def assert_turn_ran_to_its_end(lab, reply, text):
    first = next(r for r in lab.model.requests if r.main and any(text in t for t in r.turns))
    assert reply in json.dumps(first.body), "the message went in without the reply ahead of it"


@pytest.mark.parametrize("keyword", ["SLOW", "STALL"], ids=["thinking", "streaming"])
def test_queued_or_sent_after_the_turn(lab, keyword):
    lab.model.replies.append(reply := token())
    hold_turn(lab, keyword=keyword)
    requests = len(lab.model.requests)
    with model_gains(lab, text := token()), ThreadPoolExecutor() as pool:
        sending = pool.submit(lab.send, text, **PATIENT)
        wait([sending], timeout=60 if lab.name in QUEUES_SAFELY else 0.7)
        done_mid_turn, screen = sending.done(), lab.screen()
        asked_mid_turn = any(r.main for r in lab.model.requests[requests:])
        lab.model.release()
        receipt = sending.result()
        assert not asked_mid_turn
        if lab.name in QUEUES_SAFELY:
            assert (receipt.outcome, done_mid_turn) == ("queued", True), receipt
        else:
            assert (receipt.outcome, done_mid_turn) == ("delivered", False), receipt
            assert text not in screen
    assert_turn_ran_to_its_end(lab, reply, text)


def test_refuse_and_wait_type_nothing_during_a_turn(lab):
    hold_turn(lab)
    for when_busy in ("refuse", "wait"):
        receipt = lab.send(text := token(), when_busy=when_busy, wait=0.2)
        assert (receipt.exit_code, receipt.reason) == (4, "busy"), receipt
        assert text not in lab.screen()
    with model_gains(lab, text):
        lab.model.release()
        assert lab.send(text, when_busy="wait", **PATIENT).outcome == "delivered"
