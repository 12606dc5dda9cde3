"""A person starts typing at a random moment of a send. The judge is what the model received."""

import random
import threading
import time
from collections import Counter
from contextlib import closing, nullcontext

import pexpect
import pytest

from fm_deliver.delivery.sight import PROBE
from fm_deliver.model.keys import key_bytes
from fm_deliver.plugin.installed import built_in_plugins
from fm_deliver.plugin.registry import Registry
from fm_deliver_tmux.backend import Tmux
from tests.live.judging import PATIENT, assert_nothing_was_left, history
from tests.live.staging import erase, token, wait_empty, wait_idle
from tests.live.tiers import in_ci

KEYS = "QWX"
TEXTS = ("Run the tests, {}.", "Do this, {}:\nrun the tests\nand report.")


def attached(lab):
    argv = ["-u", "-S", str(lab.server.socket), "attach", "-t", lab.pane]
    env = lab.home.env | {"TERM": "xterm-256color"}
    client = pexpect.spawn(str(lab.server.binary), argv, env=env, dimensions=(41, 120))
    client.delaybeforesend = None
    lab.wait(lambda: lab.server.run("list-clients").strip(), "the client")
    return closing(client)


def has_paused(lab):
    with lab.home.as_user():
        return time.time() - (Tmux(str(lab.server.socket)).capture(lab.pane).typed_at or 0) > 1


def trial(lab, press, text, delay):
    def type_keys():
        for pause, key in zip((delay, 0.09, 0.09), KEYS, strict=True):
            time.sleep(pause)  # the aim itself, and a person's pace
            press(key)

    typist = threading.Thread(target=type_keys)
    typist.start()
    receipt = lab.send(text, wait=0, timeout=PATIENT["timeout"])
    typist.join()
    word = text.split(", ")[1][:8]
    if receipt.ok:
        lab.wait(lambda: lab.model.times_received(word), "the model to get the message")
        wait_idle(lab)
    got = next((turn for turn in history(lab) if word in turn), None)
    assert (got is not None, receipt.altered) == (receipt.ok, got not in (None, text)), got
    assert receipt.outcome != "unconfirmed", (receipt, lab.screen())
    left = "".join(key for key in KEYS if key not in (got or ""))
    lab.wait(lambda: (lab.read().text or "").strip() == left, f"the draft {left!r} and no more")
    erase(lab, f"{left}  ")
    wait_empty(lab)
    return "altered" if receipt.altered else receipt.outcome


def trials(lab, count, *, through_a_client):
    aim, ended = random.Random(lab.name), Counter()
    wait_empty(lab)
    lasting = [lab.send(text.format(token()), **PATIENT).elapsed_ms / 1000 for text in TEXTS * 2]
    with attached(lab) if through_a_client else nullcontext() as client:
        for number in range(count):
            wait_empty(lab)
            lab.wait(lambda: has_paused(lab), "the typist's pause")
            delay = aim.uniform(0, 0.8 * lasting[2 + number % 2])
            text = TEXTS[number % 2].format(token())
            ended[trial(lab, client.send if client else lab.type, text, delay)] += 1
    assert_nothing_was_left(lab)
    return dict(ended)


@pytest.mark.soak
def test_erasing_the_knock_spares_a_key_that_came_just_before(lab):
    keys = Registry(built_in_plugins()).harness(lab.name).paste.knock_erasure
    wait_empty(lab)
    lab.paste(PROBE)
    lab.wait(lambda: lab.read().text == PROBE, "the knock")
    lab.type("Q" + b"".join(map(key_bytes, keys)).decode())
    lab.wait(lambda: lab.read().text == "Q", "the person's key alone")
    erase(lab, "Q")
    wait_empty(lab)


@in_ci("claude", "codex")
def test_a_few_aimed_typists(lab):
    trials(lab, 4, through_a_client=False)


@pytest.mark.soak
@pytest.mark.parametrize("through_a_client", [False, True], ids=["unseen", "client"])
def test_many_aimed_typists(last_lab, through_a_client, report):
    count = 25 if last_lab.name in ("claude", "codex") else 8
    ended = trials(last_lab, count, through_a_client=through_a_client)
    report(f"{last_lab.name}, {'a client' if through_a_client else 'unseen'} typing: {ended}")
