"""Every backend takes the tests that an outsider's would."""

import os
import tempfile
from pathlib import Path
from pkgutil import resolve_name

import pytest

from fm_deliver.places.setup import Setup
from fm_deliver.testing import BackendContract
from tests.support.multiplexers import every_multiplexer


@pytest.fixture(scope="module", params=every_multiplexer())
def running(request):
    with tempfile.TemporaryDirectory(prefix="fm-mux-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        env = {"HOME": str(folder), "PATH": os.environ["PATH"], "SHELL": "/bin/sh"}
        with request.param.serve(folder, env | {"LANG": "C.UTF-8"}) as running:
            yield running


class TestContract(BackendContract):
    @pytest.fixture
    def upheavals(self, running):
        return running.upheavals

    @pytest.fixture
    def backend(self, running, home, monkeypatch):
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        # The class itself: the registry's guard round it could hide a flaw.
        return resolve_name(Setup().registry.backends[running.backend].load)(running.server)
