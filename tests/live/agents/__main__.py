"""Install agents, and run the shared live suite on each. Other options go to pytest."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tests.live.lab import AGENTS
from tests.live.lab.extras import EXTRAS
from tests.live.lab.installation import install_extra

CHOSEN = "FM_AGENTS"
"""The variable that tells the suite which agents to run on."""


def main() -> int:
    every = [*AGENTS, *EXTRAS]
    parser = argparse.ArgumentParser(prog="python -m tests.live.agents", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="AGENT", help="by default, all")
    parser.add_argument("--race", action="store_true", help="run only the 30 raced sends")
    parser.add_argument("-k", default="", help="run only the cases that match")
    options, more = parser.parse_known_args()
    names = options.names or every
    if unknown := set(names) - set(every):
        parser.error(f"{min(unknown)!r} is none of {', '.join(every)}")
    for name in EXTRAS.keys() & names:
        try:
            install_extra(name)
        except subprocess.CalledProcessError:
            parser.exit(125, f"could not install {name}\n")
    isolated = [sys.executable, "-m", "tests.live.lab", "isolate", "--"]
    pytest = [sys.executable, "-m", "pytest", "-v", Path(__file__).with_name("suite.py")]
    cases = ["-m", "soak" if options.race else "not soak", "-k", options.k]
    env = os.environ | {CHOSEN: " ".join(names)}
    return subprocess.run([*isolated, *pytest, *cases, *more], env=env).returncode


if __name__ == "__main__":
    sys.exit(main())
