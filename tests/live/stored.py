"""Storing a message behind an obstacle, and taking the obstacle away."""

import time

import fm_deliver
from fm_deliver.api.receipts import stored_counts
from tests.live import staging
from tests.live.lab.waiting import TIMEOUT
from tests.live.screens import BUSY, REJECT_KEY


def draft(lab):
    lab.paste(text := staging.token())
    lab.wait_for(text)
    return lambda: staging.erase(lab, text), lambda: text not in lab.screen()


def dialog(lab):
    staging.wait_idle(lab)
    lab.submit(f"TOOL {staging.token()}")
    lab.wait(lambda: staging.dialog_shows(lab), "the dialog")
    return lambda: lab.keys(REJECT_KEY[lab.name]), lambda: not staging.dialog_shows(lab)


def busy(lab):
    staging.hold_turn(lab)
    return lab.model.release, lambda: lab.wait_gone(BUSY[lab.name], looks=1) or True


CASES = [("claude", draft), ("codex", dialog), ("grok", busy)]


def store_behind(lab, obstacle):
    """Seconds from the screen showing a clear way to the model having the message.

    The caller runs a watch, and is the agent's user.
    """
    remove, is_clear = obstacle(lab)
    lab.steady_reading()  # A durable send doesn't wait for the obstacle to be drawn.
    receipt = fm_deliver.send(lab.target, text := f"stored {staging.token()}", durable=True)
    assert (receipt.outcome, receipt.reason) == ("stored", obstacle.__name__), lab.screen()
    assert lab.model.times_received(text) == 0
    remove()
    assert staging.happens(is_clear, within=TIMEOUT), lab.screen()
    cleared = time.monotonic()
    assert staging.happens(lambda: lab.model.times_received(text), within=TIMEOUT), lab.screen()
    seconds = time.monotonic() - cleared
    lab.wait(lambda: not stored_counts(), "the receipt")
    staging.wait_idle(lab)
    assert lab.model.times_received(text) == 1
    return seconds
