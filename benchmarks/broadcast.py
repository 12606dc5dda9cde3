"""Times `send --all` to 50 practice agents against one `send`, both as whole commands.

python -m benchmarks.broadcast
"""

import os
import resource
import statistics
import sys
import time
from contextlib import ExitStack

from fm_deliver.testing import PracticeAgent
from tests.conftest import private_home
from tests.support.command import run
from tests.support.tmux_server import TmuxServer
from tests.support.waiting import until

AGENTS = 50
RUNS = 5
MOST_SENDS = 10


def timed(*words: str) -> tuple[float, float]:
    """Seconds on the clock, and on the processor."""
    started, used = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    result = run("send", *words)
    assert result.code == 0, result
    return time.monotonic() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def main() -> int:
    with private_home(), TmuxServer() as server, ExitStack() as stack:
        os.environ["TMUX"] = f"{server.socket},{server.pid},0"
        agents = [stack.enter_context(PracticeAgent()) for _ in range(AGENTS)]
        panes = [server.open(agent.argv, size=(80, 24)) for agent in agents]
        for pane in panes:
            until(lambda p=pane: "/help" in server.run("capture-pane", "-p", "-t", p), "a composer")
        pairs = [(timed(panes[n], "one"), timed("--all", f"all {n}")) for n in range(RUNS)]
        for agent in agents:
            assert [m for m in agent.messages() if m != "one"] == [f"all {n}" for n in range(RUNS)]
    ratios = []
    for index, measure in enumerate(("clock", "processor")):
        one, every = (statistics.median(pair[side][index] for pair in pairs) for side in (0, 1))
        ratios.append(every / one)
        print(f"{measure}: one {one:.2f} s, {AGENTS} {every:.2f} s, {every / one:.1f} times")
    print(f"medians of {RUNS}, load {os.getloadavg()[0]:.1f}")
    return int(ratios[0] > MOST_SENDS)


if __name__ == "__main__":
    sys.exit(main())
