"""Times `fm-deliver queue add` with nothing stored and with 10,000 tasks, in turns.

    python -m benchmarks.long_queue [ROUNDS]

The pane holds the practice agent, in tmux. Its queue is paused, and a watch runs on each journal.
Then it measures what those watches cost while they wait.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from msgspec.structs import replace

import fm_deliver
from fm_deliver.journal.outbox import Outbox
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import new_id, request_for
from fm_deliver.places.locks import is_watched
from fm_deliver.places.setup import Setup
from fm_deliver.testing import PracticeAgent
from tests.support.command import EXECUTABLE, run
from tests.support.tmux_server import TmuxServer
from tests.support.waiting import until

TASKS = 10_000
MOST_SLOWDOWN = 1.5
IDLE_SECONDS = 5
TEXT = "Look at the next failing test, find the cause, and fix it. " * 5


def fill(setup: Setup, target: str) -> None:
    first = fm_deliver.queue_add(target, TEXT, setup=setup)
    outbox, pane = Outbox(setup.journal), setup.journal.get(first.id).pane
    (stored,) = outbox.everything()
    with setup.journal.database.transaction():
        for _ in range(TASKS - 1):
            request = request_for(TEXT, new_id())
            setup.journal.claim(request, pane=pane, target=target, asked=target)
            outbox.add(replace(stored, id=request.id), TEXT, Reason.BEHIND_STORED)


def main(rounds: int) -> int:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server, agent = stack.enter_context(TmuxServer()), stack.enter_context(PracticeAgent())
        target, sides, watches = server.target(server.open(agent.argv)), [], []
        for name in ("empty", "long"):
            env = {"XDG_STATE_HOME": str(folder / name), "XDG_CONFIG_HOME": str(folder)}
            setup = Setup(config=folder / "fm-deliver", state=folder / name / "fm-deliver")
            watch = subprocess.Popen([EXECUTABLE, "watch"], env=os.environ | env)
            watches.append(psutil.Process(watch.pid))
            stack.callback(watch.wait)
            stack.callback(watch.terminate)
            until(lambda setup=setup: is_watched(setup.state), "the watch")
            until(lambda setup=setup: fm_deliver.attach(target, setup=setup).read().harness, "it")
            fm_deliver.queue_pause(target, setup=setup)
            sides.append((env, setup, list[float]()))
        fill(sides[1][1], target)
        for turn in range(rounds):
            for env, setup, times in sides[:: 1 if turn % 2 else -1]:
                started = time.monotonic()
                added = run("queue", "add", "--json", target, TEXT, env=env).object
                times.append(time.monotonic() - started)
                fm_deliver.cancel(added["id"], setup=setup)
        fm_deliver.queue_add(target, TEXT, setup=sides[0][1])
        for each in watches:
            each.cpu_percent()
        time.sleep(IDLE_SECONDS)
        one, many = (each.cpu_percent() for each in watches)
    print(f"A waiting watch: {one:.1f}% of a core with one task, {many:.1f}% with {TASKS:,}")
    before, after = (statistics.median(times) * 1000 for _, _, times in sides)
    print(f"Medians: {before:.0f} ms empty, {after:.0f} ms long ({after / before:.2f} times)")
    return int(after / before > MOST_SLOWDOWN)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 20))
