"""Times `send --all` to 50 practice agents against one `send`, both as whole commands.

python -m benchmarks.broadcast
"""

import os
import resource
import statistics
import time
from contextlib import ExitStack

from benchmarks.report import Row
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


def rows() -> list[Row]:
    with private_home(), TmuxServer() as server, ExitStack() as stack:
        os.environ["TMUX"] = f"{server.socket},{server.pid},0"
        agents = [stack.enter_context(PracticeAgent()) for _ in range(AGENTS)]
        panes = [server.open(agent.argv, size=(80, 24)) for agent in agents]
        for pane in panes:
            until(lambda p=pane: "/help" in server.run("capture-pane", "-p", "-t", p), "a composer")
        pairs = [(timed(panes[n], "one"), timed("--all", f"all {n}")) for n in range(RUNS)]
        for agent in agents:
            assert [m for m in agent.messages() if m != "one"] == [f"all {n}" for n in range(RUNS)]
    (one, one_cpu), (every, every_cpu) = (
        map(statistics.median, zip(*side, strict=True)) for side in zip(*pairs, strict=True)
    )
    detail = (
        f"{every * 1000:.0f} ms against {one * 1000:.0f} ms; "
        f"on the processor, {every_cpu * 1000:.0f} ms against {one_cpu * 1000:.0f} ms"
    )
    work = f"a broadcast to {AGENTS} practice agents"
    return [Row(work, every / one, MOST_SENDS, "x one send", detail)]


if __name__ == "__main__":
    print(*rows(), sep="\n")
