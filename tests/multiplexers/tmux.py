"""The real tmux that is first on PATH."""

import shutil
from contextlib import contextmanager

import pytest

from tests.multiplexers.running import Running
from tests.support.tmux_server import TmuxServer

MARKS = [pytest.mark.tmux]


@contextmanager
def serve(folder, env):
    with TmuxServer(shutil.which("tmux", path=env["PATH"]), env) as server:
        yield Running("tmux", server.socket)
