"""Times `fm-deliver send` with an empty journal and with 100,000 receipts, in turns.

    python -m benchmarks.large_journal [ROUNDS]

The pane holds the practice agent, in tmux. All the receipts are for that pane, and half are old
enough to be pruned, so every send to the large journal prunes.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import fm_deliver
from fm_deliver.model.request import new_id
from fm_deliver.places.setup import Setup
from fm_deliver.testing import PracticeAgent
from tests.journal.filling import add_receipts
from tests.support.command import report
from tests.support.tmux_server import TmuxServer
from tests.support.waiting import until

RECEIPTS = 100_000
MOST_SLOWDOWN = 1.10


def send_seconds(pane: fm_deliver.Pane, folder: Path) -> float:
    until(lambda: pane.read().activity == "idle", "an idle agent")
    env = {"XDG_STATE_HOME": str(folder), "XDG_CONFIG_HOME": str(folder / "config")}
    started = time.monotonic()
    report("send", pane.target, f"Message {new_id()}", env=env)
    return time.monotonic() - started


def main(rounds: int) -> int:
    with tempfile.TemporaryDirectory() as folder, TmuxServer() as server, PracticeAgent() as agent:
        target = server.target(server.open(agent.argv))
        empty, large = Path(folder, "empty"), Path(folder, "large")
        setup = Setup(config=large / "config", state=large / "fm-deliver")
        for days in (40, 1):
            ids = [new_id() for _ in range(RECEIPTS // 2)]
            add_receipts(ids, days=days, pane=target, setup=setup)
        pane = fm_deliver.attach(target, setup=Setup(config=empty / "config", state=Path(folder)))
        times: dict[Path, list[float]] = {empty: [], large: []}
        for state in times:
            send_seconds(pane, state)
        for turn in range(rounds):
            for state in (empty, large) if turn % 2 else (large, empty):
                times[state].append(send_seconds(pane, state))
        left = setup.journal.database.query("SELECT count(*) FROM messages")[0][0]
    before, after = (statistics.median(times[state]) * 1000 for state in (empty, large))
    print(f"Medians: {before:.0f} ms empty, {after:.0f} ms large ({after / before:.2f} times)")
    print(f"Pruned meanwhile: {RECEIPTS + rounds + 1 - left}")
    return int(after / before > MOST_SLOWDOWN)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 40))
