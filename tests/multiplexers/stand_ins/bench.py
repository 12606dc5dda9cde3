"""A stand-in with its backend, for tests of one program's traps."""

import os
from contextlib import contextmanager

import pytest

from fm_deliver.plugin import BackendError
from fm_deliver_cmux.backend import Cmux
from fm_deliver_herdr.backend import Herdr
from fm_deliver_orca.backend import Orca
from tests.multiplexers.stand_ins.cmux import CmuxStandIn
from tests.multiplexers.stand_ins.herdr import HerdrStandIn
from tests.multiplexers.stand_ins.orca import OrcaStandIn
from tests.support.recorder import Recorder, showing

KINDS = {"herdr": (HerdrStandIn, Herdr), "cmux": (CmuxStandIn, Cmux), "orca": (OrcaStandIn, Orca)}


class Bench:
    def __init__(self, name, folder):
        stand_in, backend = KINDS[name]
        self.name, self.folder = name, folder
        self.server = stand_in(folder, {"HOME": str(folder), "PATH": os.environ["PATH"]})
        self.backend = backend(str(folder) if name == "orca" else self.server.path)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.server.stop()

    def target(self, pane):
        return f"{self.name}@{self.backend.server}:{pane}"

    def record(self, greeting="\x1b[?2004h", **options):
        """A new pane that keeps its input: its recorder, its address and a capture of it."""
        recorder = Recorder(self.folder / os.urandom(4).hex(), greeting)
        pane = self.backend.open(recorder.argv, **{"cwd": str(self.folder), **options})
        return recorder, pane, showing(self.backend, pane)


@contextmanager
def fails(reason, *, maybe_written=False, saying=""):
    with pytest.raises(BackendError) as caught:
        yield
    assert (caught.value.reason, caught.value.maybe_written) == (reason, maybe_written)
    assert saying in caught.value.detail
    assert "secret" not in caught.value.detail
