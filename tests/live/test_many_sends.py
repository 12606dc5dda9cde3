"""Many sends in a row: none lost, none doubled, none unconfirmed."""

import statistics
import time
from collections import Counter

import pytest

from tests.live.judging import as_rewritten, deliver, gained, history, model_gains
from tests.live.lab import Lab
from tests.live.staging import token, wait_idle

SHAPES = (
    "{}",
    "{} " + "Run the tests again and tell me which of them still fail. " * 2 + "Thanks.",
    "{}" + "".join(f"\nline {n}" for n in range(14)),
)


def send_many(lab, count):
    texts = [SHAPES[n % len(SHAPES)].format(token()) for n in range(count)]
    before, receipts = history(lab), []
    for n, text in enumerate(texts):
        receipts.append(deliver(lab, text))
        # Runs of five, so that sends also meet a turn that is starting or ending.
        if n % 5 == 4:
            lab.wait(lambda text=text: text in history(lab), "the message")
            wait_idle(lab)
    lab.wait(lambda: texts[-1] in history(lab), "the last message", timeout=120)
    wait_idle(lab)
    assert gained(lab, before) == [as_rewritten(lab.name, text) for text in texts]
    outcomes = dict(Counter(receipt.outcome for receipt in receipts))
    return f"{lab.name}: {count} sends, each received once; {outcomes}"


def test_nine_short_sends_to_an_idle_agent(lab, report):
    seconds = []
    for _ in range(9):
        with model_gains(lab, text := token()):
            start = time.monotonic()
            deliver(lab, text)
            seconds.append(time.monotonic() - start)
    report(f"{lab.name}: median of 9 short sends {statistics.median(seconds) * 1000:.0f} ms")


@pytest.mark.soak
@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
def test_five_hundred_sends(name, report):
    with Lab(name) as lab:
        report(send_many(lab, 500))
