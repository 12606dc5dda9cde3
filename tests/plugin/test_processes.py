import os
import shutil
import signal
import subprocess
import sys

import pytest

from fm_deliver.plugin import Process, foreground_of, leader_changed
from fm_deliver.plugin.processes import foreground_by_ps
from fm_deliver_pty.backend import Pty
from tests.support.recorder import showing
from tests.support.waiting import until

readers = pytest.mark.parametrize("read", [foreground_of, foreground_by_ps])


@pytest.fixture
def shell():
    """Runs a script with job control on a new terminal, and returns the shell's pid."""
    pty, panes = Pty(), []

    def run(script, *arguments):
        panes.append(pty.open(["sh", "-m", "-c", f"echo $$ ready; {script}", *arguments], cwd="/"))
        return int(showing(pty, panes[-1]).screen.split()[0])

    yield run
    for pane in panes:
        pty.close(pane)


def commands(processes):
    return [process.argv for process in processes or ()]


@readers
def test_the_foreground_is_the_whole_pipeline_and_not_its_shell(shell, read):
    pid = shell("sleep 60 | sleep 61; true")
    until(lambda: commands(read(pid)) == [("sleep", "60"), ("sleep", "61")], "the pipeline")
    assert read(pid)[0].executable == os.path.realpath(shutil.which("sleep"))


def test_the_first_is_the_same_without_the_whole_even_after_the_leader_ends(shell):
    pid = shell("sleep 60 | sleep 61; true")
    until(lambda: commands(foreground_of(pid)) == [("sleep", "60"), ("sleep", "61")], "both")
    leader, second = foreground_of(pid)
    assert foreground_of(pid, whole=False)[0] == leader
    os.kill(leader.pid, signal.SIGKILL)
    until(lambda: foreground_of(pid) == (second,), "the leader's end")
    assert foreground_of(pid, whole=False) == (second,)


@readers
def test_a_stopped_leader_has_lost_the_keyboard(shell, read):
    pid = shell("exec sleep 60")
    until(lambda: commands(read(pid)) == [("sleep", "60")], "the program")
    before = read(pid)
    assert not leader_changed(before, read(pid))
    os.kill(pid, signal.SIGSTOP)
    until(lambda: read(pid)[0].stopped, "the stop")
    assert leader_changed(before, read(pid))


@readers
def test_a_child_on_a_terminal_of_its_own_is_seen(shell, read):
    pid = shell('exec "$0" -c "$1"', sys.executable, "import pty; pty.spawn(['sleep', '60'])")
    until(lambda: commands(read(pid)[0].relays_to) == [("sleep", "60")], "the child")


def test_brackets_in_a_name_are_not_taken_for_fields(shell, tmp_path):
    program = tmp_path / "a) Z (b"
    program.symlink_to(shutil.which("sh"))
    pid = shell('exec "$0" -c "read line"', str(program))
    until(lambda: commands(foreground_of(pid)) == [(str(program), "-c", "read line")], "its name")


@readers
def test_nothing_is_known_without_a_terminal_or_a_process(read):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as process:
        assert read(process.pid) is None
    assert read(process.pid) is None


def test_a_reused_pid_is_another_leader_and_ignorance_is_no_change():
    first, second = ((Process(argv=("a",), pid=7, started=time),) for time in "12")
    assert leader_changed(first, second)
    assert not leader_changed(first, None)
    assert not leader_changed(None, second)
