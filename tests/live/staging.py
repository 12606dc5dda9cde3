"""Putting an agent into a situation, and getting it out again, as a person would."""

import random
import re
import statistics
import threading
import time
import uuid
from contextlib import contextmanager, suppress

from tests.live.lab.extras import EXTRAS
from tests.live.lab.waiting import TIMEOUT, LabError
from tests.live.screens import BUSY, PERMISSION, PICKER, REJECT_KEY


def token():
    """A word that no other message has, short enough never to wrap."""
    return f"zq{uuid.uuid4().hex[:6]}"


def busy_words(lab):
    return EXTRAS[lab.name].busy if lab.name in EXTRAS else BUSY[lab.name]


def permission_words(lab):
    """None for an agent that never asks."""
    return EXTRAS[lab.name].permission if lab.name in EXTRAS else PERMISSION.get(lab.name)


def wait_idle(lab):
    lab.wait(lambda: not lab.model.held, "the model to finish")
    lab.wait_gone(busy_words(lab))


def wait_empty(lab):
    """For a send that won't wait, or an agent that has only just started."""

    def is_ready():
        reading = lab.steady_reading()
        return (reading.composer, reading.activity) == ("empty", "idle")

    lab.wait(is_ready, "an idle agent's empty composer")


def hold_turn(lab, then="", keyword="SLOW"):
    """Start a turn that the model holds open until `lab.model.release()`."""
    wait_idle(lab)
    lab.submit(f"{keyword} 120 {then}{token()}")
    lab.wait(lambda: lab.model.held, "the model to hold the turn")
    lab.wait_for(busy_words(lab))


def dialog_shows(lab):
    return bool(re.search(permission_words(lab), lab.screen()))


def press_until_gone(lab, key, pattern):
    """Some dialogs ignore keys at first, so press again while it stays.

    Not soon: if the agent is only slow, the second key lands in its composer.
    """
    for _ in range(3):
        lab.keys(*key.split())
        with suppress(LabError):
            return lab.wait_gone(pattern, timeout=10, looks=5)
    return lab.wait_gone(pattern, looks=5)


def reject_dialog(lab):
    extra = EXTRAS.get(lab.name)
    if extra:
        time.sleep(extra.deaf)
    press_until_gone(lab, REJECT_KEY.get(lab.name, "Escape"), permission_words(lab))
    if extra and extra.asks_why and re.search(extra.asks_why, lab.screen()):
        press_until_gone(lab, "Enter", extra.asks_why)


def close_picker(lab):
    press_until_gone(lab, "Escape", PICKER[lab.name][1])


def happens(condition, within):
    deadline = time.monotonic() + within
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def erase(lab, text):
    lab.keys("-N", str(len(text)), "BSpace")


class Aim:
    """Times a tool call so that its dialog opens at a random moment of a send."""

    MARGIN = 0.03

    def __init__(self, lab, seed):
        self.lab = lab
        self.random = random.Random(seed)
        self.lag = statistics.median_low(self._dialog_lag() for _ in range(2))

    def _dialog_lag(self):
        hold_turn(self.lab, "TOOL ")
        start = time.monotonic()
        self.lab.model.release()
        assert happens(lambda: dialog_shows(self.lab), within=TIMEOUT), self.lab.screen()
        lag = time.monotonic() - start
        reject_dialog(self.lab)
        return lag

    @contextmanager
    def at_send(self, lasting):
        """Send inside this block, with the turn already held."""
        offset = self.random.uniform(-self.MARGIN, lasting + self.MARGIN) - self.lag
        release = threading.Timer(max(offset, 0), self.lab.model.release)
        release.start()
        time.sleep(max(-offset, 0))  # the aim itself, not a wait for anything
        try:
            yield
        finally:
            release.join()
