"""Times the fold of large status logs, and measures its memory at a tenth and at full size.

python -m benchmarks.status_fold
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from fm_deliver.crew.decisions import fold

LINES = 1_000_000
MOST_SECONDS = 2
MOST_GROWTH = 1.5
KEYS = range(50)
OPEN = "needs-decision [corr=00ff00ff00ff00ff] [key=k{}]: which of the two should it be?\n"
CLOSE = "resolved [key=k{}]: answered: the first\n"
WORK = "working: running the tests again after the change\n"
HUNDRED_LINES = {
    "one in ten a decision": "".join(
        OPEN.format(k) + WORK * 18 + CLOSE.format(k) for k in KEYS[:5]
    ),
    "all decisions": "".join(line.format(k) for line in (CLOSE, OPEN) for k in KEYS),
    "one huge line": "x" * 10_000,
}


def write(log: Path, hundred: str, lines: int) -> None:
    with log.open("w") as file:
        file.write("blocked [key=first]: ")
        file.writelines(hundred for _ in range(lines // 100))
        file.write("\nblocked [key=last]: x\n")


def peak_bytes(log: Path) -> int:
    tracemalloc.start()
    fold(log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> int:
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "t1.status")
        for name, hundred in HUNDRED_LINES.items():
            write(log, hundred, LINES // 10)
            small = peak_bytes(log)
            write(log, hundred, LINES)
            started, cpu_started = time.monotonic(), time.process_time()
            opened = fold(log)
            seconds, cpu = time.monotonic() - started, time.process_time() - cpu_started
            large = peak_bytes(log)
            print(
                f"{name}: {log.stat().st_size / 1e6:.0f} MB in {seconds:.2f} s ({cpu:.2f} s CPU), "
                f"peak {large / 1e3:.0f} KB ({small / 1e3:.0f} KB at a tenth)"
            )
            missed |= seconds > MOST_SECONDS or large > small * MOST_GROWTH
            missed |= not {"first", "last"} <= opened.keys()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
