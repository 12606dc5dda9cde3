"""The real cmux-tui, headless."""

import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

from fm_deliver.plugin import BackendError
from fm_deliver_cmux_tui.backend import CmuxTui
from tests.multiplexers.running import Running
from tests.support.needs import LAB_PREFIX
from tests.support.waiting import until

MARKS = [pytest.mark.cmux_tui]
PROGRAM = LAB_PREFIX / "cmux-tui/bin/cmux"


def answers(socket):
    with suppress(BackendError):
        return CmuxTui(socket).panes() is not None


@contextmanager
def started(folder, env):
    """Yield the server's socket and its process."""
    socket = str(folder / "cmux-tui.sock")
    server = subprocess.Popen(
        [PROGRAM, "--headless", "--ephemeral", "--socket", socket],
        env={**env, "TMPDIR": str(folder), "XDG_RUNTIME_DIR": str(folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        until(lambda: answers(socket), "cmux-tui to answer")
        yield socket, server
    finally:
        with suppress(psutil.Error):
            for child in psutil.Process(server.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        server.kill()
        server.wait()


@contextmanager
def serve(folder, env):
    with started(folder, env) as (socket, _):
        yield Running("cmux-tui", socket)
