"""A stand-in for orca, in front of real ptys."""

from contextlib import contextmanager
from pathlib import Path

from tests.multiplexers.running import Running
from tests.multiplexers.stand_ins.orca import OrcaStandIn

MARKS = []


@contextmanager
def serve(folder, env):
    with OrcaStandIn(Path(folder), env) as stand_in:
        yield Running("orca", str(stand_in.folder))
