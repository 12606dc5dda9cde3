"""Times `fm-deliver send` with every built-in harness and with only nine, in turns.

    python -m tests.live.lab isolate -- python -m benchmarks.many_harnesses [ROUNDS]

Each side has its own copy of the harnesses' package, ahead of the installed one.
"""

import shutil
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import fm_deliver_harnesses
from benchmarks import real_agents
from tests.live.lab import Lab
from tests.live.lab.extras import EXTRAS
from tests.live.lab.home import FM_DELIVER

PACKAGE = Path(fm_deliver_harnesses.__file__).parent


def sending(lab: Lab, side: str, left_out: list[str]) -> Callable[[], float]:
    folder = lab.home.path / side
    shutil.copytree(PACKAGE, folder / PACKAGE.name, ignore=shutil.ignore_patterns(*left_out))
    command = ("env", f"PYTHONPATH={folder}", FM_DELIVER, "send", lab.target)

    def once() -> float:
        with real_agents.arriving(lab, text := real_agents.message()):
            return real_agents.milliseconds(real_agents.run, *command, text)

    return once


def main(rounds: int) -> None:
    for agent in ("claude", "codex", "pi"):
        with real_agents.running(agent) as lab:
            sides = {"nine": [f"{name}.toml" for name in EXTRAS], "all": []}
            ways = {side: sending(lab, side, left_out) for side, left_out in sides.items()}
            nine, every = map(statistics.median, real_agents.interleaved(ways, rounds).values())
        print(f"{agent}: {nine:.0f} ms with nine, {every:.0f} ms with all ({every / nine:.2f} x)")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)
