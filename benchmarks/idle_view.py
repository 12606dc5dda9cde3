"""What `list --live` costs while nothing happens, and how soon it shows a dialog.

python -m benchmarks.idle_view

Linux only. There are 100 practice agents in one tmux server. CPU time is that of the view and its
children; the tmux server's own is printed beside it.
"""

import os
import sys
import time
from contextlib import ExitStack

import psutil

from benchmarks.idle_watch import cost, megabytes
from fm_deliver.testing import PracticeAgent
from tests.conftest import private_home
from tests.support.command import EXECUTABLE
from tests.support.live_view import LiveView, command
from tests.support.tmux_server import TmuxServer

AGENTS = 100
MOST_PERCENT = 10


def main() -> int:
    with ExitStack() as stack:
        stack.enter_context(private_home())
        tmux = stack.enter_context(TmuxServer())
        agents = [stack.enter_context(PracticeAgent()) for _ in range(AGENTS)]
        for agent in agents:
            tmux.open(agent.argv)
            agent.status()
        own = {name: value for name, value in os.environ.items() if name.startswith("XDG_")}
        view = LiveView(tmux, tmux.open(command(EXECUTABLE), env=own))
        view.shows(f"{AGENTS} agents")
        process, server = view.process(), psutil.Process(tmux.pid)
        cost("just started", process, server)
        percent = cost("idle", process, server)
        began = time.monotonic()
        agents[-1].open_dialog()
        view.shows("1 needs you")
        print(f"a dialog shows after {time.monotonic() - began:.1f} s")
        print(f"memory: peak {megabytes(process, 'VmHWM'):.0f} MB; load {os.getloadavg()[0]:.1f}")
    return int(percent >= MOST_PERCENT)


if __name__ == "__main__":
    sys.exit(main())
