"""A stand-in for herdr, in front of real ptys."""

from contextlib import contextmanager
from pathlib import Path

from tests.multiplexers.herdr import running
from tests.multiplexers.stand_ins.herdr import HerdrStandIn

MARKS = []


@contextmanager
def serve(folder, env):
    with HerdrStandIn(Path(folder), env) as stand_in:
        yield running(stand_in.path)
