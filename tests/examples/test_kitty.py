"""What the conformance kit can't stage: the command line, scrolling, and a kitty that fails."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading

import pytest

from fm_deliver.places.setup import Setup
from fm_deliver.plugin import BackendError
from tests.multiplexers.kitty import kitty_at
from tests.support.needs import EXAMPLES
from tests.support.waiting import until

pytestmark = pytest.mark.kitty


@pytest.fixture
def backend(home, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setenv("PYTHONPATH", str(EXAMPLES))
    return Setup().registry.backend("kitty", str(home / "kitty"))


@pytest.fixture
def kitty(backend):
    with kitty_at(backend.server, os.environ) as process:
        yield process


def reason(call):
    with pytest.raises(BackendError) as caught:
        call()
    return caught.value.reason


def test_the_command_line_delivers(backend, kitty, agent, home):
    target = f"kitty@{backend.server}:{backend.open(agent.argv, cwd=str(home))}"
    agent.status()
    argv = [sys.executable, "-m", "fm_deliver", "send", "--json", target, "hello"]
    done = subprocess.run(argv, capture_output=True, timeout=60)
    assert (done.returncode, json.loads(done.stdout)["target"]) == (0, target)
    assert agent.messages() == ["hello"]


def test_a_scrolled_window_shows_its_live_screen(backend, kitty, home):
    from fm_deliver_kitty.remote import call

    address = backend.open(["sh", "-c", "seq 200; echo live; cat"], cwd=str(home))
    until(lambda: "live" in backend.capture(address).screen, "the last row")
    window = {"match": f"id:{address}"}
    call(backend.server, "scroll-window", {**window, "amount": ["start", None]}, 5)
    assert "live" not in call(backend.server, "get-text", {**window, "extent": "screen"}, 5)
    assert "live" in backend.capture(address).screen


def test_a_hung_kitty_and_then_a_dead_one(backend, kitty):
    backend.timeout = 0.2
    kitty.send_signal(signal.SIGSTOP)
    try:
        os.waitpid(kitty.pid, os.WUNTRACED)
        assert reason(backend.panes) == "backend_timeout"
    finally:
        kitty.kill()
    kitty.wait()
    backend.timeout = 60
    assert reason(backend.panes) == "no_server"


def test_a_kitty_that_wants_a_password(backend):
    with kitty_at(backend.server, os.environ, control="password"):
        assert reason(backend.panes) == "access_denied"


def test_a_reply_that_is_not_json(backend):
    def answer():
        with server.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"hello\x1b\\")

    with socket.create_server(backend.server, family=socket.AF_UNIX) as server:
        threading.Thread(target=answer, daemon=True).start()
        assert reason(backend.panes) == "backend_error"
