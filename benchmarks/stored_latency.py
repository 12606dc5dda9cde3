"""Times a stored message, from the screen showing a clear way to the model having it.

python -m tests.live.lab isolate -- python -m benchmarks.stored_latency
"""

import os
import statistics
import sys

from tests.live.lab import Lab
from tests.live.stored import CASES, store_behind
from tests.support.watch import running_watch

RUNS = 5
MOST_SECONDS = 1


def main() -> int:
    slowest = 0.0
    for name, obstacle in CASES:
        with Lab(name) as lab, lab.home.as_user(), running_watch():
            times = [store_behind(lab, obstacle) for _ in range(RUNS)]
        slowest = max(slowest, *times)
        print(
            f"{name}, {obstacle.__name__}: median {statistics.median(times):.2f} s, "
            f"slowest {max(times):.2f} s, load {os.getloadavg()[0]:.1f}",
            flush=True,
        )
    return int(slowest > MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
