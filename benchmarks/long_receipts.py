"""Times `fm-deliver log` with 100,000 receipts, in a pipe and on a terminal, in turns.

python -m benchmarks.long_receipts [ROUNDS]
"""

import os
import pty
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from fm_deliver.model.request import new_id
from fm_deliver.places.setup import Setup
from tests.journal.filling import add_receipts
from tests.support.command import EXECUTABLE

RECEIPTS = 100_000
MOST_SLOWDOWN = 2
WAYS = {"pipe": os.pipe, "terminal": pty.openpty}


def seconds_and_megabytes(way: str, folder: str) -> tuple[float, float]:
    env = os.environ | {"XDG_STATE_HOME": folder, "XDG_CONFIG_HOME": folder}
    (ours, theirs), lines, started = WAYS[way](), 0, time.monotonic()
    process = subprocess.Popen([EXECUTABLE, "log"], stdout=theirs, env=env)
    os.close(theirs)
    with suppress(OSError):  # A terminal ends with an error.
        while data := os.read(ours, 1 << 16):
            lines += data.count(b"\n")
    _, process.returncode, usage = os.wait4(process.pid, 0)
    os.close(ours)
    assert (process.returncode, lines) == (0, RECEIPTS + 1)
    return time.monotonic() - started, usage.ru_maxrss / 1024


def main(rounds: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        setup = Setup(config=Path(folder, "config"), state=Path(folder, "fm-deliver"))
        add_receipts([new_id() for _ in range(RECEIPTS)], days=1, pane="tmux:%3", setup=setup)
        runs = [{way: seconds_and_megabytes(way, folder) for way in WAYS} for _ in range(rounds)]
    medians = {way: statistics.median(run[way][0] for run in runs) for way in WAYS}
    for way, seconds in medians.items():
        print(f"{way}: {seconds:.2f} s, {max(run[way][1] for run in runs):.0f} MB")
    print(f"{(ratio := medians['terminal'] / medians['pipe']):.2f} times")
    return int(ratio > MOST_SLOWDOWN)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 3))
