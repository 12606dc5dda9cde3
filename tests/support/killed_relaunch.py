"""`python killed_relaunch.py N ARG...` runs fm-deliver, and is killed at its Nth boundary.

A boundary follows each record, each start script and each write to the pane.
"""

import os
import signal
import sys

from fm_deliver.cli.root import root, run
from fm_deliver.control.shell import StartScript
from fm_deliver.journal import launches
from fm_deliver.plugin.guard import Guarded

remaining = int(sys.argv.pop(1))


def boundary():
    global remaining
    remaining -= 1
    if remaining < 0:
        os.kill(os.getpid(), signal.SIGKILL)


def fatal_after(function):
    def call(*args, **options):
        function(*args, **options)
        boundary()

    return call


launches.save = fatal_after(launches.save)
StartScript.write = fatal_after(StartScript.write)
for method in ("paste", "press", "hold", "restart"):
    setattr(Guarded, method, fatal_after(getattr(Guarded, method)))
run(root)
