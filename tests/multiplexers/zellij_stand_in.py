"""A stand-in for zellij, for machines that have not built the real one."""

import os
import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.multiplexers.running import Running
from tests.multiplexers.zellij import SESSION, end
from tests.support.waiting import until

MARKS = []
STAND_INS = Path(__file__).parent / "stand_ins"


@contextmanager
def serve(folder, env):
    command, path = folder / "zellij-bin/zellij", folder / "z/contract_version_1" / SESSION
    for file in (command, path):
        file.parent.mkdir(parents=True, exist_ok=True)
    client = shlex.join([sys.executable, "-IS", str(STAND_INS / "zellij_command.py")])
    command.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    command.chmod(0o755)
    argv = [sys.executable, STAND_INS / "zellij_server.py", "--server", path]
    server = subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        until(lambda: listens(path), "the stand-in to listen")
        search = f"{command.parent}{os.pathsep}{env['PATH']}"
        yield Running("zellij", str(folder / "z"), {"PATH": search})
    finally:
        end(server.pid)
        server.wait()
        path.unlink(missing_ok=True)


def listens(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0
