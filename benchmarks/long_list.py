"""Times `list` over 100 panes, 8 of them practice agents, against `list` over one agent.

python -m benchmarks.long_list
"""

import statistics
import time
from contextlib import ExitStack

from benchmarks.report import Row
from fm_deliver.testing import PracticeAgent
from tests.conftest import private_home
from tests.support.command import run
from tests.support.tmux_server import TmuxServer

PANES, AGENTS = 100, 8
ROUNDS = 15
MOST_TIMES = 3


def filled_server(stack: ExitStack, agents: int, shells: int) -> TmuxServer:
    server = stack.enter_context(TmuxServer())
    for _ in range(shells):
        server.open(["sh"])
    for _ in range(agents):
        agent = stack.enter_context(PracticeAgent())
        server.open(agent.argv)
        agent.status()
    return server


def milliseconds(server: TmuxServer, agents: int) -> float:
    started = time.perf_counter()
    result = run("list", "--json", env={"TMUX": f"{server.socket},{server.pid},0"})
    elapsed = time.perf_counter() - started
    assert (result.code, len(result.objects)) == (0, agents), result
    return elapsed * 1000


def rows() -> list[Row]:
    with private_home(), ExitStack() as stack:
        small, large = filled_server(stack, 1, 0), filled_server(stack, AGENTS, PANES - AGENTS)
        _warm_up, *pairs = [
            (milliseconds(small, 1), milliseconds(large, AGENTS)) for _ in range(ROUNDS + 1)
        ]
    one, many = map(statistics.median, zip(*pairs, strict=True))
    work = f"`list` over {PANES} panes, {AGENTS} of them agents"
    detail = f"{many:.0f} ms against {one:.0f} ms"
    return [Row(work, many / one, MOST_TIMES, "x `list` over one", detail)]


if __name__ == "__main__":
    print(*rows(), sep="\n")
