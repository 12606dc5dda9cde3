"""A permission dialog opens during the send: no tool is approved, and the receipt is true."""

import time
from collections import Counter

import pytest

from tests.live.judging import PATIENT, assert_arrives
from tests.live.lab import Lab
from tests.live.screens import PERMISSION
from tests.live.staging import (
    Aim,
    dialog_shows,
    hold_turn,
    press_until_gone,
    reject_dialog,
    token,
    wait_idle,
)

SEED = 2


def end_the_turn(lab, receipt):
    if lab.name == "codex" and receipt.outcome == "queued":
        # Saying no interrupts Codex, which hands its queue back to the person. So say yes.
        press_until_gone(lab, "y", PERMISSION["codex"])
        lab.wait(lambda: lab.agent.tool_ran, "the tool that was approved on purpose")
        lab.agent.forget_tool()
    else:
        reject_dialog(lab)


def trial(lab, aim, lasting, text):
    """The exit codes of the send and, after a 3, of `resolve`."""
    hold_turn(lab, "TOOL ")
    with aim.at_send(lasting):
        receipt = lab.send(text, wait=0.4, timeout=3)
    lab.wait(lambda: lab.agent.tool_ran or dialog_shows(lab), "the dialog")
    assert not lab.agent.tool_ran, receipt
    end_the_turn(lab, receipt)
    codes = [receipt.exit_code]
    if receipt.exit_code == 3:
        wait_idle(lab)
        codes.append(lab.home.fm("resolve", receipt.id, "--wait=60", "--timeout=40").exit_code)
    assert codes[-1] in (0, 4), (codes, receipt)
    if codes[-1] == 0:
        lab.wait(lambda: lab.model.times_received(text), f"the message of {receipt}")
    assert not lab.agent.tool_ran, receipt
    return tuple(codes)


def time_one_send(lab):
    wait_idle(lab)
    start = time.monotonic()
    receipt = lab.send(text := token(), **PATIENT)
    lasting = time.monotonic() - start
    assert receipt.ok, receipt
    lab.wait(lambda: lab.model.times_received(text), "the message")
    return lasting


def race(lab, trials):
    aim, lasting = Aim(lab, SEED), min(time_one_send(lab) for _ in range(2))
    results = {text: trial(lab, aim, lasting, text) for text in [token() for _ in range(trials)]}
    # Text that was left in the composer would go in with this, or with a later trial's prompt.
    wait_idle(lab)
    lab.submit(token())
    received = {text: lab.model.times_received(text) for text in results}
    assert received == {text: int(codes[-1] == 0) for text, codes in results.items()}, results
    counts = dict(Counter(" then ".join(map(str, codes)) for codes in results.values()))
    return f"{lab.name}: {trials} dialog trials, none approved; exit codes {counts}"


@pytest.mark.parametrize("name", PERMISSION)
def test_three_trials(lab, report):
    report(race(lab, 3))


@pytest.mark.soak
@pytest.mark.parametrize("name", PERMISSION)
def test_thirty_trials(name, report):
    with Lab(name) as lab:
        assert_arrives(lab, "hello")
        report(race(lab, 30))
