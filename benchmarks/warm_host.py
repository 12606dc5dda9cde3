"""What `send --host` costs over an open connection, against a local send plus `ssh HOST true`.

Run it from the repository: python -m benchmarks.warm_host
"""

import os
import statistics
import subprocess
import time
from unittest.mock import patch

from benchmarks.report import Row
from fm_deliver.remote.ssh import ssh_command
from fm_deliver.testing import PracticeAgent
from tests.conftest import private_home
from tests.support.command import EXECUTABLE
from tests.support.sshd import HOST, Sshd
from tests.support.tmux_server import TmuxServer

ROUNDS = 15
MOST_TIMES = 1.5


def milliseconds(argv):
    started = time.perf_counter()
    subprocess.run(argv, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - started) * 1000


def rows() -> list[Row]:
    with (
        private_home(),
        PracticeAgent() as agent,
        TmuxServer() as tmux,
        Sshd() as sshd,
        patch.dict(os.environ, sshd.client_env),
    ):
        target = tmux.target(tmux.open(agent.argv))
        agent.status()
        commands = [
            [EXECUTABLE, "send", target, "hello"],
            [*ssh_command(HOST, 10, shared=True), "true"],
            [EXECUTABLE, "send", "--host", HOST, target, "hello"],
        ]
        _warm_up, *rounds = [list(map(milliseconds, commands)) for _ in range(ROUNDS + 1)]
    local, ssh, far = map(statistics.median, zip(*rounds, strict=True))
    return [
        Row(
            "`send --host`, on a warm connection",
            far / (local + ssh),
            MOST_TIMES,
            "x (a local send + `ssh HOST true`)",
            f"{far:.0f} ms against {local:.0f} ms + {ssh:.0f} ms",
        )
    ]


if __name__ == "__main__":
    print(*rows(), sep="\n")
