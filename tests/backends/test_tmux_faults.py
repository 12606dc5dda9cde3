"""A tmux that is newer than the lab's, dead, closed to us, or not tmux at all."""

import os
import shutil
import signal
import socketserver
import sys
import threading

import psutil
import pytest

from fm_deliver.plugin import key_bytes
from fm_deliver_tmux.backend import Tmux
from tests.multiplexers.stand_ins.bench import fails
from tests.support.recorder import Recorder, bracketed, showing
from tests.support.waiting import until

KEYS = ["Escape", "Backspace", "C-u", "Up", "Tab", "Enter"]
# The real tmux behind 3.7's rule: without -S, a pasted control byte is spelt out.
NEWER = r"""
import re, subprocess, sys
words, data = " ".join(sys.argv), sys.stdin.buffer.read()
if "list-commands paste-buffer" in words:
    print("paste-buffer (pasteb) [-dprS] [-s separator] [-b buffer-name] [-t target-pane]")
    sys.exit()
if not re.search(r"paste-buffer[^;]* -S", words):
    data = re.sub(rb"[\0-\6\v\f\16-\37\177]", lambda m: bytes([94, m[0][0] ^ 64]), data)
older = subprocess.check_output([REAL, "-V"]) < b"tmux 3.7"
argv = [word.replace(" -S ", " ") if older else word for word in sys.argv[1:]]
sys.exit(subprocess.run([REAL, *argv], input=data).returncode)
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def put_on_path(source):
        path = tmp_path / "tmux"
        path.write_text(f"#!{sys.executable} -S\nREAL = {shutil.which('tmux')!r}\n{source}")
        path.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    return put_on_path


@pytest.mark.parametrize("newer", [False, True])
def test_keys_and_paste_brackets_are_never_spelt_out(tmux_server, stand_in, tmp_path, newer):
    tmux, recorder = Tmux(tmux_server.socket), Recorder(tmp_path / "log")
    seen = showing(tmux, pane := tmux_server.open(recorder.argv))
    if newer:
        stand_in(NEWER)
    tmux.paste(pane, text := "one\n\ttwo 日本", seen)
    tmux.press(pane, KEYS, seen)
    assert recorder.received(tmux, pane) == bracketed(text) + b"".join(map(key_bytes, KEYS))


def test_a_dead_server_is_not_started_again(tmux_server):
    tmux = Tmux(tmux_server.socket)
    seen = tmux.capture(pane := tmux_server.open(["cat"]))
    server = psutil.Process(tmux_server.pid)
    server.send_signal(signal.SIGKILL)
    until(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE, "its end")
    with fails("no_server"):
        tmux.press(pane, ["Escape"], seen)
    with fails("no_server"):
        tmux.paste(pane, "secret", seen)
    with fails("no_server"):
        tmux.capture(pane)


@pytest.mark.parametrize(
    "complaint", ["access not allowed", "error connecting to /s (Permission denied)"]
)
def test_a_refused_user(stand_in, complaint):
    stand_in(f"import sys; sys.exit({complaint!r})")
    with fails("access_denied"):
        Tmux().capture("%1")


@pytest.mark.tmux
def test_a_socket_of_another_program(home):
    class Babbler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(b"<html>\n")

    with socketserver.UnixStreamServer(str(home / "s"), Babbler) as babbler:
        threading.Thread(target=babbler.handle_request, daemon=True).start()
        with fails("backend_error"):
            Tmux(str(home / "s")).capture("%1")


def test_brackets_that_we_write_arrive_once(tmux_server, tmp_path):
    tmux, recorder = Tmux(tmux_server.socket), Recorder(tmp_path / "log")
    seen = showing(tmux, pane := tmux_server.open(recorder.argv))
    tmux.paste_bracketed(pane, text := "one\n\ttwo", seen)
    assert recorder.received(tmux, pane) == bracketed(text)
