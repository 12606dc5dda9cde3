"""The command line: each command parses, calls the library and prints."""

import sys

try:
    from fm_deliver.cli import ctrl_c as ctrl_c
except KeyboardInterrupt:
    sys.excepthook = lambda *_: None  # Python still dies of the signal.
    raise

import atexit
import gc
import os
from contextlib import suppress

from fm_deliver import remote

_FAR_END = ["serve-request"]
"""What `--host` runs on the other host. It has no arguments, so it is spared the parser."""
_BRIEF_COMMANDS = (["send"], ["state"], _FAR_END)
_OBJECTS_AT_START = 100_000


def main() -> None:
    brief = sys.argv[1:2] in _BRIEF_COMMANDS
    codes: list[int] = []
    if brief:
        gc.set_threshold(_OBJECTS_AT_START)  # Loading makes no garbage worth a search.
        atexit.register(_leave, codes, alone=not atexit._ncallbacks())
    try:
        _run()
    except SystemExit as ending:
        if isinstance(ending.code, int | None):
            codes.append(ending.code or 0)
        raise


def _run() -> None:
    if sys.argv[1:] == _FAR_END:
        remote.server.serve()
        sys.exit(0)
    from fm_deliver.cli.root import root, run

    run(root)


def _leave(codes: list[int], *, alone: bool) -> None:
    """Runs after threads and later exit handlers. The kernel frees the rest faster than Python."""
    gc.freeze()
    if codes and alone:
        with suppress(OSError, ValueError):  # Python reports a stream that can't be flushed.
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(codes[0])
