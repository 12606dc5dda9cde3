"""The real zellij, with a client attached to give the session a size."""

import os
from contextlib import contextmanager, suppress

import psutil
import pytest

from fm_deliver_pty.backend import Pty
from fm_deliver_zellij.sessions import server_of, sessions_in
from tests.multiplexers.running import Running
from tests.support.needs import ZELLIJ
from tests.support.waiting import until

MARKS = [pytest.mark.zellij]
SESSION = "fm-deliver"
"""The one that the backend opens panes in."""
CONFIG = """
show_startup_tips false
show_release_notes false
session_serialization false
pane_frames false
default_shell "/bin/sh"
default_layout "bare"
"""


def end(pid):
    """End a server and all that it started."""
    with suppress(psutil.Error):
        server = psutil.Process(pid)
        for process in (*server.children(recursive=True), server):
            with suppress(psutil.Error):
                process.kill()


@contextmanager
def serve(folder, env, program=ZELLIJ):
    config, sockets = folder / "zellij-config", folder / "z"
    (config / "layouts").mkdir(parents=True, exist_ok=True)
    (config / "config.kdl").write_text(CONFIG)
    (config / "layouts/bare.kdl").write_text("layout {\n    pane\n}\n")
    shared = {
        "PATH": f"{program.parent}{os.pathsep}{env['PATH']}",
        "ZELLIJ_CONFIG_DIR": str(config),
    }
    own = {"TERM": "xterm-256color", "TMPDIR": folder, "ZELLIJ_SOCKET_DIR": sockets, "PS1": "up>"}
    settings = [f"{name}={value}" for name, value in (env | shared | own).items()]
    terminal = Pty()
    client = terminal.open(["env", "-i", *settings, str(program), "-s", SESSION], cwd=str(folder))
    try:
        until(lambda: "up>" in terminal.capture(client).screen, "zellij's first pane", 60)
        yield Running("zellij", str(sockets), shared)
    finally:
        sessions = sessions_in(str(sockets)).values()
        for pid in filter(None, map(server_of, sessions)):
            end(pid)
        terminal.close(client)
        for session in sessions:
            with suppress(FileNotFoundError):
                os.unlink(session.socket)
