"""The practice agent's command line."""

import argparse
import sys

from fm_deliver.testing.practice.session import run

parser = argparse.ArgumentParser(
    prog="python -m fm_deliver.testing.practice",
    description="A pretend coding agent to practise on. Type /help in it.",
)
parser.add_argument("--events", metavar="FILE", help="append what happens here, as JSON lines")
parser.add_argument("--orders", metavar="SOCKET", help="take a test's orders on this new socket")
arguments = parser.parse_args()
if not sys.stdin.isatty():
    parser.exit(1, "The practice agent needs a terminal. Start it in a pane.\n")
run(arguments.events, arguments.orders)
