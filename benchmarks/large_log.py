"""Times `wait` and `ask` with a real agent, before and after its log is grown to 200 MB.

    python -m tests.live.lab isolate -- python -m benchmarks.large_log claude codex pi

The log is grown with copies of its own records, so it has to be a file of JSON lines.
"""

import statistics
import sys
import time
import uuid
from pathlib import Path

from fm_deliver.places.find import locate
from fm_deliver.places.setup import Setup
from fm_deliver.turns.binding import bound_log
from tests.live.lab import Lab

SIZE = 200_000_000
RUNS = 5
MOST_SLOWDOWN = 2


def median_seconds(lab: Lab, command: str, *words: str) -> float:
    times = []
    for _ in range(RUNS):
        started = time.monotonic()
        result = lab.home.fm(command, lab.target, *words, "--json")
        times.append(time.monotonic() - started)
        if result.exit_code or result.json["source"] != "log":
            sys.exit(f"{command} did not succeed by the log: {result}")
    return statistics.median(times)


def warm_up(lab: Lab) -> None:
    """Codex indexes all that its log has gained before it starts a turn, which is not our time."""
    ask = ("ask", lab.target, "Warm up.", "--id", uuid.uuid4().hex, "--json")
    lab.wait(lambda: lab.home.fm(*ask).json["source"] == "log", "a reply in the log", 600)


def measure(lab: Lab) -> dict[str, float]:
    warm_up(lab)
    return {"ask": median_seconds(lab, "ask", "LINES 20"), "wait": median_seconds(lab, "wait")}


def grow_log(lab: Lab) -> None:
    with lab.home.as_user():
        setup = Setup()
        endpoint = locate(setup, lab.target)
        log = bound_log(endpoint, endpoint.look())
    if log is None:
        sys.exit("No log is bound.")
    records = Path(log.place).read_bytes()
    with Path(log.place).open("ab") as file:
        while file.tell() < SIZE:
            file.write(records)


def main(names: list[str]) -> int:
    worst = 0.0
    for name in names:
        with Lab(name) as lab:
            small = measure(lab)
            grow_log(lab)
            large = measure(lab)
        for verb, before in small.items():
            ratio = large[verb] / before
            print(f"{name} {verb}: {before:.2f} s, then {large[verb]:.2f} s ({ratio:.2f} times)")
            worst = max(worst, ratio)
    return int(worst > MOST_SLOWDOWN)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["claude", "codex", "pi"]))
