import os
import signal
import subprocess
import sys

import pytest

from fm_deliver.plugin import BackendError
from fm_deliver_pty.backend import Pty, _pane
from tests.support.recorder import Recorder, bracketed, showing
from tests.support.waiting import ended, until

MEGABYTE = "0123456789abcde\n" * 65536


@pytest.fixture
def pty():
    backend = Pty()
    yield backend
    for pane in backend.panes():
        backend.close(pane.address)


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path / "log")


def failure(write, *arguments):
    with pytest.raises(BackendError) as caught:
        write(*arguments)
    return caught.value.reason, caught.value.maybe_written


def test_a_megabyte_arrives_whole_through_another_instance(pty, recorder):
    pane = pty.open(recorder.argv, cwd="/")
    other = Pty()
    other.timeout = 60
    other.paste(pane, MEGABYTE, showing(pty, pane))
    assert recorder.received(pty, pane) == bracketed(MEGABYTE)


def count_from_the_first_byte(terminal, patch):
    """The pane's thread may be slow to begin a write."""
    wait_for = terminal._changed.wait_for

    def once_begun(settled, timeout):
        until(lambda: wait_for(lambda: terminal._inputs[0].begun, 0.01), "the first byte")
        return wait_for(settled, timeout)

    patch.setattr(terminal._changed, "wait_for", once_begun)


def test_a_time_out_says_truly_whether_anything_went_in(pty, recorder, monkeypatch):
    recorder.hold.touch()
    pane = pty.open(recorder.argv, cwd="/")
    seen = showing(pty, pane)
    pty.timeout = 0.05
    with monkeypatch.context() as patch:
        count_from_the_first_byte(_pane(pane), patch)
        assert failure(pty.paste, pane, MEGABYTE, seen) == ("backend_timeout", True)
    assert failure(pty.press, pane, ["Enter"], seen) == ("backend_timeout", False)
    recorder.hold.unlink()
    pty.timeout = 60
    assert recorder.received(pty, pane) == bracketed(MEGABYTE)


def test_line_ends_are_not_given_to_a_program_that_takes_no_pastes(pty, tmp_path):
    recorder = Recorder(tmp_path / "log", greeting="")
    pane = pty.open(recorder.argv, cwd="/")
    seen = showing(pty, pane)
    assert failure(pty.paste, pane, "a\nb", seen) == ("write_refused", False)
    pty.paste(pane, "one line", seen)
    assert recorder.received(pty, pane) == b"one line"


def test_a_query_is_answered(pty, tmp_path):
    recorder = Recorder(tmp_path / "log", greeting="\x1b[6n")
    pane = pty.open(recorder.argv, cwd="/")
    showing(pty, pane)
    assert recorder.received(pty, pane) == b"\x1b[1;1R"


def test_a_dead_pane_keeps_its_screen_and_refuses_writes(pty, recorder):
    pane = pty.open(recorder.argv, cwd="/")
    seen = showing(pty, pane)
    os.kill(seen.foreground[0].pid, signal.SIGKILL)
    until(lambda: pty.capture(pane).dead)
    assert "ready" in pty.capture(pane).screen
    assert failure(pty.paste, pane, "text", seen) == ("write_refused", False)


def test_text_for_a_program_is_not_given_to_the_shell_behind_it(pty, recorder):
    script = '"$@"; echo back; read line'
    pane = pty.open(["sh", "-m", "-c", script, "sh", *recorder.argv], cwd="/")
    seen = showing(pty, pane)
    os.kill(seen.foreground[0].pid, signal.SIGKILL)
    showing(pty, pane, "back")
    assert failure(pty.paste, pane, "text", seen) == ("write_refused", False)


def test_a_program_starts_with_its_folder_size_and_environment(pty, tmp_path):
    program = tmp_path / "it's a program"
    program.write_text('#!/bin/sh\necho "$WORD $(stty size) $(ls)"; read line\n')
    program.chmod(0o755)
    pane = pty.open([f"./{program.name}"], cwd=str(tmp_path), env={"WORD": "hi"}, size=(50, 9))
    assert showing(pty, pane, "program").screen.startswith("hi 9 50 it's a program")


def test_closing_ends_a_program_that_ignores_the_hang_up(pty):
    pane = pty.open(["sh", "-c", "trap '' HUP; echo ready; exec sleep 60"], cwd="/")
    pid = showing(pty, pane).foreground[0].pid
    pty.close(pane)
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert failure(pty.capture, pane) == ("no_pane", False)


def test_panes_end_with_their_process_and_no_address_comes_twice():
    script = """
import os, sys
from fm_deliver_pty.backend import Pty
pane = Pty().open(["sleep", "60"], cwd="/")
print(pane, Pty().capture(pane).foreground[0].pid, flush=True)
os.kill(os.getpid(), int(sys.argv[1]))
"""
    runs = [
        subprocess.run([sys.executable, "-c", script, number], capture_output=True, timeout=60)
        for number in ("0", "9")
    ]
    addresses, pids = zip(*(run.stdout.split() for run in runs), strict=True)
    assert len(set(addresses)) == 2
    until(lambda: all(ended(int(pid)) for pid in pids), "the programs to end")
