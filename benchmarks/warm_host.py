"""What `send --host` costs over an open connection, against a local send plus `ssh HOST true`.

Run it from the repository: python -m benchmarks.warm_host [ROUNDS]
"""

import os
import statistics
import subprocess
import sys
import time

from fm_deliver.api.hosts.ssh import ssh_command
from fm_deliver.testing import PracticeAgent
from tests.support.command import EXECUTABLE
from tests.support.sshd import HOST, Sshd
from tests.support.tmux_server import TmuxServer


def milliseconds(argv):
    started = time.perf_counter()
    subprocess.run(argv, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - started) * 1000


def main(rounds=15):
    with PracticeAgent() as agent, TmuxServer() as tmux, Sshd() as sshd:
        own = str(sshd.folder / "local")
        os.environ.update(sshd.client_env, XDG_CONFIG_HOME=own, XDG_STATE_HOME=own)
        target = tmux.target(tmux.open(agent.argv))
        agent.status()
        commands = {
            "local send": [EXECUTABLE, "send", target, "hello"],
            "ssh true": [*ssh_command(HOST, 10, shared=True), "true"],
            "send --host": [EXECUTABLE, "send", "--host", HOST, target, "hello"],
        }
        _warm_up, *rows = [list(map(milliseconds, commands.values())) for _ in range(rounds + 1)]
    medians = local, ssh, far = [statistics.median(column) for column in zip(*rows, strict=True)]
    for name, median in zip(commands, medians, strict=True):
        print(f"{name}: {median:.0f} ms")
    print(f"ratio: {far / (local + ssh):.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
