"""The real herdr that is first on PATH, headless."""

import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from fm_deliver.plugin import BackendError
from fm_deliver_herdr import client
from tests.multiplexers.running import Running
from tests.support.needs import HERDR
from tests.support.waiting import until

MARKS = [pytest.mark.herdr]
CONFIG = "[update]\nversion_check = false\nmanifest_check = false\n"


def ask(socket, method, **params):
    return client.call(socket, method, params, dict, timeout=60)


def answers(socket):
    with suppress(BackendError):
        return ask(socket, "pane.list")


def move(socket, pane):
    """To a workspace of its own. Gives its new id."""
    moved = ask(socket, "pane.move", pane_id=pane, destination={"type": "new_workspace"})
    return moved["move_result"]["pane"]["pane_id"]


def hand_off(socket):
    """To a new server, as `herdr update --handoff` does."""
    ask(socket, "server.live_handoff")
    until(lambda: answers(socket), "the new server", 60)


def running(socket):
    upheavals = (lambda pane: move(socket, pane), lambda _: hand_off(socket))
    return Running("herdr", socket, upheavals=upheavals)


@contextmanager
def serve(folder, env):
    config, socket = Path(folder, "herdr.toml"), str(Path(folder, "herdr.sock"))
    config.write_text(CONFIG)
    own = {"HERDR_SOCKET_PATH": socket, "HERDR_CONFIG_PATH": str(config)}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    server = subprocess.Popen([HERDR, "server"], env=env | own, **quiet)
    try:
        until(lambda: answers(socket), "herdr to answer", 60)
        yield running(socket)
    finally:
        # After a handoff, neither the server nor the panes descend from the one that we started.
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HERDR_CONFIG_PATH") == str(config):
                    process.kill()
        server.kill()
        server.wait()
