"""`send` and `state` skip Python's clearing up at exit, and lose nothing by that."""

import subprocess
import sys

import pytest

from fm_deliver.plugin.files import state_folder
from tests.support.command import EXECUTABLE

PROGRAM = """
import atexit, sys, threading
from fm_deliver.cli import main, root

def late():
    threading.main_thread().join()
    print("thread")

def run(command):
    atexit.register(print, "handler")
    threading.Thread(target=late).start()
    print("unflushed")
    sys.exit(3)

root.run = run
{before}
main()
"""


@pytest.mark.parametrize(
    ("before", "last"), [("", []), ("atexit.register(print, 'earlier')", ["earlier"])]
)
def test_threads_exit_handlers_output_and_the_code_all_count(before, last):
    argv = [sys.executable, "-c", PROGRAM.format(before=before), "state"]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (3, "")
    assert done.stdout.split() == ["unflushed", "thread", "handler", *last]


def test_a_send_closes_the_journal(tmux_target):
    subprocess.run([EXECUTABLE, "send", tmux_target, "hello"], check=True, timeout=120)
    assert [path.name for path in state_folder().glob("journal.*")] == ["journal.sqlite3"]
