"""Private terminals, which need no server."""

from contextlib import contextmanager

from tests.multiplexers.running import Running

MARKS = []


@contextmanager
def serve(folder, env):
    yield Running("pty", None)
