"""Times `list` over many panes, some of them practice agents, against `list` over fewer.

python -m benchmarks.long_list
"""

import os
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

import fm_deliver
from benchmarks.report import Row
from fm_deliver.testing import PracticeAgent
from tests.conftest import private_home
from tests.support import practice_log
from tests.support.command import run
from tests.support.tmux_server import TmuxServer

ROUNDS = 7


def filled_server(stack: ExitStack, agents: int, shells: int) -> TmuxServer:
    """Each agent has a turn in its log, and a message in a paused queue."""
    server = stack.enter_context(TmuxServer())
    for _ in range(agents):
        agent = stack.enter_context(PracticeAgent())
        address = server.open(agent.argv, env={practice_log.FILES: practice_log.log_of(agent)})
        agent.status()
        pane = fm_deliver.attach(server.target(address))
        assert pane.send("Begin.").ok and pane.queue_pause().ok
        assert pane.send("Go on.", durable=True).outcome == "stored"
    for left in range(shells, 0, -50):
        server.run(*["new-session", "-d", "sh", "-i", ";"] * min(left, 50))
    return server


def milliseconds(server: TmuxServer, agents: int, state: Path) -> float:
    env = {"TMUX": f"{server.socket},{server.pid},0", "XDG_STATE_HOME": str(state)}
    started = time.perf_counter()
    result = run("list", "--json", env=env | {"PYTHONPATH": str(Path(__file__).parents[1])})
    elapsed = time.perf_counter() - started
    assert (result.code, len(result.objects)) == (0, agents), result
    assert all(row["source"] == "log" and row["stored"] for row in result.objects), result
    return elapsed * 1000


def times(few: tuple[int, int], many: tuple[int, int]) -> tuple[float, str]:
    """Each size is the panes in all, and the agents among them."""
    with private_home() as home, ExitStack() as stack:
        rules = Path(os.environ["XDG_CONFIG_HOME"], "fm-deliver", "harnesses", "practice.toml")
        rules.parent.mkdir(parents=True)
        rules.write_text('[log]\nreader = "benchmarks.own_log:OwnLog"\n')
        fleets = []
        for panes, agents in (few, many):
            # `list` also covers the other servers that its journal knows, so each has its own.
            state = home / f"state-{panes}"
            os.environ["XDG_STATE_HOME"] = str(state)
            fleets.append((filled_server(stack, agents, panes - agents), agents, state))
        _warm_up, *pairs = [[milliseconds(*each) for each in fleets] for _ in range(ROUNDS + 1)]
    short, long = map(statistics.median, zip(*pairs, strict=True))
    return long / short, f"{long:.0f} ms against {short:.0f} ms"


def rows() -> list[Row]:
    hundred, first = times((1, 1), (100, 8))
    thousand, second = times((100, 10), (1000, 100))
    return [
        Row("`list` over 100 panes, 8 of them agents", hundred, 3, "x `list` over one", first),
        Row("`list` over 1,000 panes, 100 of them agents", thousand, 4, "x 100 with 10", second),
    ]


if __name__ == "__main__":
    print(*rows(), sep="\n")
