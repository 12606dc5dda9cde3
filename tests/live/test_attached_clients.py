"""Somebody watches the pane, and their terminal changes it."""

import itertools
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager

import pexpect
import pytest

from tests.live.judging import PATIENT, assert_arrives, model_gains
from tests.live.staging import token

pytestmark = pytest.mark.parametrize("name", ["claude", "codex", "pi", "grok", "opencode"])
FOCUS_OUT, FOCUS_IN = "\x1b[O", "\x1b[I"


def resize(lab, cols, rows):
    lab.server.run("resize-window", "-t", lab.pane, "-x", str(cols), "-y", str(rows))


@contextmanager
def size_restored(lab):
    yield
    resize(lab, *lab.size)
    lab.settle(quiet=0.2, limit=1)


def test_a_read_only_client(lab):
    argv = ["-u", "-S", str(lab.server.socket), "attach", "-r", "-t", lab.pane]
    env = lab.home.env | {"TERM": "xterm-256color"}
    client = pexpect.spawn(str(lab.server.binary), argv, env=env, dimensions=(41, 120))
    with closing(client):
        lab.wait(lambda: "read-only" in lab.server.run("list-clients"), "the client")
        assert_arrives(lab, token())


def test_an_unfocused_pane(lab):
    lab.type(FOCUS_OUT)
    lab.settle(quiet=0.1, limit=0.5)
    assert_arrives(lab, token())
    lab.type(FOCUS_IN)


def test_a_phone_shrinks_the_pane_to_19_columns(lab):
    with model_gains(lab, text := f"Run the tests again, {token()}."), size_restored(lab):
        resize(lab, 19, 30)
        lab.settle(quiet=0.2, limit=1)
        receipt = lab.send(text, **PATIENT)
        assert receipt.exit_code == 0, (receipt, lab.screen())


def test_resizes_during_the_send(lab):
    text = f"{token()} " + "and then some more words " * 5 + "end"
    with model_gains(lab, text), size_restored(lab), ThreadPoolExecutor() as pool:
        sending = pool.submit(lab.send, text, **PATIENT)
        for cols in itertools.islice(itertools.cycle((70, 100)), 20):
            resize(lab, cols, 30)
            if wait([sending], timeout=0.03).done:
                break
        assert sending.result().exit_code == 0, (sending.result(), lab.screen())
