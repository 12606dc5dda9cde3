"""A stand-in for cmux, in front of real ptys."""

from contextlib import contextmanager
from pathlib import Path

from tests.multiplexers.running import Running
from tests.multiplexers.stand_ins.cmux import CmuxStandIn

MARKS = []


@contextmanager
def serve(folder, env):
    with CmuxStandIn(Path(folder), env) as stand_in:
        yield Running("cmux", stand_in.path)
