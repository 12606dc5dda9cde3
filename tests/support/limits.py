"""A short time limit that has to run out at one stage, however slow the way there is."""

from contextlib import contextmanager

import pytest

from fm_deliver.control.pressing import Grip
from fm_deliver.delivery.machine import Machine

PATIENCE = 60


@contextmanager
def timeout_counts_once(reached):
    """The timeout of a delivery in this process starts when `reached()` is first true."""
    decide, arrived, began = Machine.decide, [], []

    def patiently(machine, reading, now, *rest):
        if not arrived:
            began.append(now)
            if reached():
                arrived.append(now)
            machine._deadline = now + machine._terms.timeout if arrived else began[0] + PATIENCE
        return decide(machine, reading, now, *rest)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Machine, "decide", patiently)
        yield
    assert arrived, "The delivery ended before that stage."


@contextmanager
def timeout_counts_from_the_first_key():
    """The same for `answer`, which presses nothing once its time is up."""
    hold, press, timeouts = Grip.hold, Grip.press, []

    def hold_patiently(grip, *rest):
        timeouts.append(grip.deadline - grip.started)
        grip.deadline += PATIENCE
        return hold(grip, *rest)

    def press_and_count(grip, keys):
        press(grip, keys)
        if timeouts:
            grip.deadline = grip.seen.time + timeouts.pop()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Grip, "hold", hold_patiently)
        patch.setattr(Grip, "press", press_and_count)
        yield
