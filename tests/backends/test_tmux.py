"""The ways in which tmux itself can lose, change or misdirect a write."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from fm_deliver.plugin import BackendError
from fm_deliver.screen.grid import Grid
from fm_deliver_tmux.backend import Tmux
from tests.support.needs import LAB_PREFIX
from tests.support.recorder import Recorder, bracketed, showing
from tests.support.tmux_server import TmuxServer
from tests.support.waiting import ended, until


@pytest.fixture(
    params=[
        pytest.param("system", marks=pytest.mark.tmux),
        pytest.param("lab", marks=pytest.mark.lab),
    ]
)
def server(request, monkeypatch):
    if request.param == "lab":
        monkeypatch.setenv("PATH", str(LAB_PREFIX / "conda/bin"), prepend=os.pathsep)
    with TmuxServer() as server:
        yield server


@pytest.fixture
def tmux(server):
    return Tmux(server.socket)


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path / "log")


@pytest.fixture
def pane(server, tmux, recorder):
    pane = server.open(recorder.argv)
    showing(tmux, pane)
    return pane


def failure(call, *arguments):
    with pytest.raises(BackendError) as caught:
        call(*arguments)
    return caught.value.reason


@contextmanager
def stopped(server):
    os.kill(server.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(server.pid, signal.SIGCONT)


def test_text_that_tmux_would_interpret_arrives_unchanged(server, tmux, pane, recorder):
    texts = ["-R", "a;", ";", "a\\;", "Enter", "#{pid} ~ $HOME", "a\n\n日本", "x" * 1_000_000]
    for text in texts:
        tmux.paste(pane, text, tmux.capture(pane))
    assert recorder.received(tmux, pane) == b"".join(map(bracketed, texts))
    assert server.run("list-buffers") == ""


def test_a_name_is_never_matched_loosely(server, tmux, pane):
    server.run("rename-session", "-t", pane, "work", ";", "rename-window", "-t", pane, "fm-abc")
    assert tmux.find("work:fm-abc") == pane
    for name in ("wo", "work:fm-a", "work:fm-abc.7", ""):
        assert failure(tmux.find, name) == "no_pane"
    for address in ("%99", "", "work"):
        assert failure(tmux.capture, address) == "no_pane"


@pytest.mark.parametrize(
    ("enter", "leave"), [("copy-mode", "copy-mode -q"), ("select-pane -d", "select-pane -e")]
)
def test_a_pane_that_stopped_taking_input_refuses(server, tmux, pane, recorder, enter, leave):
    seen = tmux.capture(pane)
    server.run(*enter.split(), "-t", pane)
    now = tmux.capture(pane)
    assert now.scrolled or now.input_off
    assert failure(tmux.paste, pane, "text", seen) == "write_refused"
    assert failure(tmux.press, pane, ["Enter"], seen) == "write_refused"
    server.run(*leave.split(), "-t", pane)
    assert recorder.received(tmux, pane) == b""
    assert server.run("list-buffers") == ""


def test_a_paste_into_a_dead_pane_does_not_crash_the_server(server, tmux, pane):
    server.run("set", "-g", "remain-on-exit", "on")
    seen = tmux.capture(pane)
    os.kill(seen.foreground[0].pid, signal.SIGKILL)
    until(lambda: tmux.capture(pane).dead)
    assert failure(tmux.paste, pane, "text", seen) == "write_refused"
    assert server.run("list-buffers") == ""


def test_a_respawned_pane_is_another_pane(server, tmux, pane):
    seen = tmux.capture(pane)
    server.run("respawn-pane", "-k", "-t", pane)
    assert showing(tmux, pane).identity != seen.identity
    assert failure(tmux.paste, pane, "text", seen) == "write_refused"


def test_a_paste_into_a_closed_pane_leaves_no_buffer(server, tmux, pane, tmp_path):
    other = Recorder(tmp_path / "other")
    survivor = server.open(other.argv)
    showing(tmux, survivor)
    seen = tmux.capture(pane)
    tmux.close(pane)
    assert failure(tmux.paste, pane, "text", seen) == "no_pane"
    assert server.run("list-buffers") == ""
    assert other.received(tmux, survivor) == b""


def test_keys_reach_one_pane_of_a_synchronized_window(server, tmux, pane, recorder, tmp_path):
    other = Recorder(tmp_path / "other")
    neighbour = server.run("split-window", "-t", pane, "-P", "-F", "#{pane_id}", *other.argv)
    showing(tmux, neighbour)
    server.run("set", "-w", "-t", pane, "synchronize-panes", "on")
    tmux.press(pane, ["Enter", "C-c", ";"], tmux.capture(pane))
    assert recorder.received(tmux, pane) == b"\r\x03;"
    assert other.received(tmux, neighbour) == b""


def test_both_versions_read_alike_in_the_c_locale(server, tmux, tmp_path, monkeypatch):
    greeting = "\x1b]2;日本\x07\x1b[2ma\tb\r\n\x1b]8;;file:///a\x07é\x1b]8;;\x07\x1b[0m "
    monkeypatch.setenv("LC_ALL", "C")
    seen = showing(tmux, server.open(Recorder(tmp_path / "log", greeting).argv))
    grid = Grid(seen)
    assert (grid.rows[:2], seen.cursor, seen.title) == (["a       b", "é ready"], (7, 1), "日本")
    assert grid.style(1, 0).dim


def test_a_stopped_server_times_out_and_types_nothing_later(server, tmux, pane, recorder):
    seen = tmux.capture(pane)
    hasty = Tmux(server.socket)
    hasty.timeout = 0.3
    with stopped(server):
        assert failure(hasty.capture, pane) == "backend_timeout"
        assert failure(hasty.paste, pane, "text", seen) == "backend_timeout"
    assert recorder.received(tmux, pane) == b""
    assert server.run("list-buffers") == ""


def test_a_sender_killed_in_a_large_paste_leaves_all_of_it(server, tmux, pane, recorder):
    script = """
import sys
from fm_deliver_tmux.backend import Tmux
tmux = Tmux(sys.argv[1])
seen = tmux.capture(sys.argv[2])
tmux.timeout = 60
print(flush=True)
input()
tmux.paste(sys.argv[2], "x" * 1_000_000, seen)
"""
    argv = [sys.executable, "-c", script, server.socket, pane]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as sender:
        sender.stdout.readline()
        with stopped(server):
            sender.stdin.write(b"\n")
            children = psutil.Process(sender.pid).children
            until(lambda: any("tmux" in child.name() for child in children()), "the client")
            sender.kill()
            sender.wait()
    until(lambda: recorder.log.read_bytes().endswith(b"\x1b[201~"), "the end of the paste")
    assert recorder.received(tmux, pane) == bracketed("x" * 1_000_000)


def test_window_calls_give_up_on_a_stopped_server_and_leave_no_client(server, tmux, pane):
    tmux.timeout = 0.3
    with stopped(server):
        assert failure(tmux.focus, pane) == failure(tmux.close, pane) == "backend_timeout"
        clients = [each for each in psutil.Process().children() if each.name().startswith("tmux")]
        until(lambda: all(ended(each.pid) for each in clients), "the clients to end")


def test_panes_that_are_captured_together_read_as_they_do_alone(server, tmux):
    panes = [server.open(["sh", "-c", f"echo 'pane {n}'; exec cat"]) for n in range(23)]
    until(lambda: all(tmux.capture(p).foreground[0].argv == ("cat",) for p in panes), "the panes")
    until(lambda: all("pane" in tmux.capture(pane).screen for pane in panes), "their words")
    assert tmux.captures(panes) == {pane: tmux.capture(pane) for pane in panes}
