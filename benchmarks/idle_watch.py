"""What a watch costs while nothing happens, and how soon it notices when something does.

python -m benchmarks.idle_watch

Linux only. There are 50 practice agents and 50 shells in one tmux server. CPU time is that of the
watch and its children; the tmux server's own is printed beside it.
"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

import fm_deliver
from benchmarks.report import Row
from fm_deliver.places.setup import Setup
from fm_deliver.testing import PracticeAgent
from tests.conftest import private_home
from tests.support.command import EXECUTABLE
from tests.support.tmux_server import TmuxServer
from tests.support.waiting import until

AGENTS = SHELLS = 50
WINDOW_SECONDS = 20
MEMORY_ROUNDS = 15
MOST_PERCENT, MOST_SECONDS, MOST_MB, MOST_GROWTH_MB = 5, 3, 80, 2


def cost(label: str, watch: psutil.Process, server: psutil.Process) -> float:
    def used() -> list[float]:
        return [sum(process.cpu_times()[:4]) for process in (watch, server)]

    before, began = used(), time.monotonic()
    while (seconds := time.monotonic() - began) < WINDOW_SECONDS:
        time.sleep(WINDOW_SECONDS - seconds)
    ours, theirs = (100 * (now - then) / seconds for now, then in zip(used(), before, strict=True))
    print(f"{label}: {ours:.1f}% of a core, and {theirs:.1f}% in tmux", flush=True)
    return ours


def megabytes(process: psutil.Process, field: str) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def delay(kind: str, setup: Setup) -> float:
    began = time.monotonic()
    (event,) = fm_deliver.events(block=True, timeout=30, setup=setup)
    assert event.kind == kind, event
    seconds = time.monotonic() - began
    fm_deliver.acknowledge(event.seq, setup=setup)
    return seconds


def watched_fleet(stack: ExitStack):
    """Gives the server, the agents, their panes, a setup, and a watch that has seen them all."""
    stack.enter_context(private_home())
    tmux = stack.enter_context(TmuxServer())
    os.environ["TMUX"] = f"{tmux.socket},{tmux.pid},0"
    agents = [stack.enter_context(PracticeAgent()) for _ in range(AGENTS)]
    panes = [tmux.open(agent.argv) for agent in agents]
    for _ in range(SHELLS):
        tmux.open(["sh"])
    for agent in agents:
        agent.status()
    setup = Setup()
    process = stack.enter_context(
        subprocess.Popen([EXECUTABLE, "watch"], stdout=subprocess.DEVNULL)
    )
    stack.callback(process.terminate)
    query = setup.journal.database.query
    until(lambda: len(query("SELECT 1 FROM sightings")) == AGENTS, "every agent", 120)
    return tmux, agents, panes, setup, psutil.Process(process.pid)


def rows() -> list[Row]:
    """Memory alone. In each round an agent opens a dialog, and the watch reports it."""
    with ExitStack() as stack:
        _, agents, _, setup, watch = watched_fleet(stack)
        sizes, began = [], time.monotonic()
        for agent in agents[: MEMORY_ROUNDS + 1]:
            agent.open_dialog()
            delay("dialog_opened", setup)
            sizes.append(megabytes(watch, "VmRSS"))
        peak, seconds = megabytes(watch, "VmHWM"), time.monotonic() - began
    work = f"`watch` over {AGENTS + SHELLS} panes"
    span = f"{sizes[0]:.1f} MB, then {sizes[-1]:.1f} MB; {MEMORY_ROUNDS} events in {seconds:.0f} s"
    return [
        Row(f"peak memory of {work}", peak, MOST_MB, "MB"),
        Row(f"growth of {work}", sizes[-1] - sizes[0], MOST_GROWTH_MB, "MB", span),
    ]


def main() -> int:
    with ExitStack() as stack:
        tmux, agents, panes, setup, watch = watched_fleet(stack)
        server = psutil.Process(tmux.pid)
        cost("just started", watch, server)
        early = megabytes(watch, "VmRSS")
        percent = cost("idle", watch, server)
        dialogs, closings = [], []
        for agent, pane in zip(agents[:5], panes[-5:], strict=True):
            agent.open_dialog()
            dialogs.append(delay("dialog_opened", setup))
            tmux.run("kill-pane", "-t", pane)
            closings.append(delay("agent_gone", setup))
        print(f"slowest of 5: a dialog {max(dialogs):.2f} s, a closed pane {max(closings):.2f} s")
        for pane in panes[:5]:
            assert fm_deliver.send(tmux.target(pane), "hello", durable=True).outcome == "stored"
        cost("with messages stored behind 5 dialogs", watch, server)
        peak, growth = megabytes(watch, "VmHWM"), megabytes(watch, "VmRSS") - early
        print(f"memory: peak {peak:.1f} MB, growth {growth:.1f} MB; load {os.getloadavg()[0]:.1f}")
    slow = max(*dialogs, *closings) > MOST_SECONDS
    return int(percent >= MOST_PERCENT or slow or peak >= MOST_MB or growth > MOST_GROWTH_MB)


if __name__ == "__main__":
    sys.exit(main())
