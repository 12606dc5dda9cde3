"""The command line: one module for each command, which parses, calls the library and prints."""

import atexit
import gc
import sys

_BRIEF_COMMANDS = (["send"], ["state"], ["serve-request"])
_OBJECTS_AT_START = 100_000


def main() -> None:
    if sys.argv[1:2] in _BRIEF_COMMANDS:
        spare_the_collector()
    from fm_deliver.cli.root import root, run

    run(root)


def spare_the_collector() -> None:
    """Loading makes no garbage worth a search, and the kernel frees what is left at the end."""
    gc.set_threshold(_OBJECTS_AT_START)
    atexit.register(gc.freeze)
