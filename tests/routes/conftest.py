"""One tmux server and one sshd serve every cell. Each cell has an agent of its own."""

from contextlib import ExitStack

import pytest

from tests.support.sshd import Sshd
from tests.support.tmux_server import TmuxServer

pytest.register_assert_rewrite("tests.routes.scene", "tests.routes.routes")

from tests.routes.scene import Scene  # noqa: E402


@pytest.fixture(scope="module")
def tmux_server():
    with TmuxServer() as server:
        server.run("set", "-g", "remain-on-exit", "on")
        yield server


@pytest.fixture(scope="module")
def sshd(tmux_server):
    with Sshd({"TMUX": f"{tmux_server.socket},{tmux_server.pid},0"}) as sshd:
        yield sshd


@pytest.fixture
def scene(route, request, tmux_server, home, config_folder, monkeypatch):
    sshd = request.getfixturevalue("sshd") if route.far else None
    with ExitStack() as stack:
        scene = Scene(stack, tmux_server, sshd, home, config_folder, monkeypatch)
        route.prepare(scene)
        yield scene
