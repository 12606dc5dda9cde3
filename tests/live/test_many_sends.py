"""Many sends in a row: none lost, none doubled, none unconfirmed."""

import statistics
from collections import Counter

import pytest

from tests.live.judging import as_rewritten, deliver, gained, history
from tests.live.lab import Lab
from tests.live.staging import token, wait_idle

SHAPES = (
    "{}",
    "{} " + "Run the tests again and tell me which of them still fail. " * 2 + "Thanks.",
    "{}" + "".join(f"\nline {n}" for n in range(14)),
)


def send_many(lab, count, *, idle_first):
    texts = [SHAPES[n % len(SHAPES)].format(token()) for n in range(count)]
    before, receipts = history(lab), []
    for n, text in enumerate(texts):
        receipts.append(deliver(lab, text))
        if idle_first(n):
            lab.wait(lambda text=text: text in history(lab), "the message")
            wait_idle(lab)
    lab.wait(lambda: texts[-1] in history(lab), "the last message", timeout=120)
    wait_idle(lab)
    assert gained(lab, before) == [as_rewritten(lab.name, text) for text in texts]
    outcomes = dict(Counter(receipt.outcome for receipt in receipts))
    median = statistics.median(receipt.elapsed_ms for receipt in receipts)
    return f"{lab.name}: {count} sends, each received once; {outcomes}; median {median:.0f} ms"


def test_nine_sends_to_an_idle_agent(lab, report):
    report(send_many(lab, 9, idle_first=lambda n: True))


@pytest.mark.soak
@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
def test_five_hundred_sends(name, report):
    with Lab(name) as lab:
        # Runs of five, so that sends also meet a turn that is starting or ending.
        report(send_many(lab, 500, idle_first=lambda n: n % 5 == 4))
