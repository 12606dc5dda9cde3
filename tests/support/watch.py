"""A `fm-deliver watch` process."""

import json
import subprocess
import tempfile
from contextlib import contextmanager

import psutil

from fm_deliver.places.locks import _WATCH, _path, is_watched
from fm_deliver.plugin.files import state_folder
from tests.support.command import EXECUTABLE
from tests.support.waiting import until


def has_begun(process):
    """Another watch may be running already, and this one may have no signal handler yet."""
    assert process.poll() is None
    presence = str(_path(state_folder().resolve(), _WATCH))
    files = [file.path for file in psutil.Process(process.pid).open_files()]
    return presence in files and is_watched(state_folder())


@contextmanager
def running_watch():
    """Gives a list, which holds what it printed once the block has ended."""
    printed = []
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = subprocess.Popen([EXECUTABLE, "watch", "--json"], stdout=out, stderr=err)
        try:
            until(lambda: has_begun(process), "the watch", timeout=60)
            yield printed
        finally:
            process.terminate()
            code = process.wait(60)
        out.seek(0)
        err.seek(0)
        assert code == 0, err.read()
        printed += map(json.loads, out)
