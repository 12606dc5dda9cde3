"""The traps of the real cmux-tui. test_conformance.py has the rest of the contract."""

import json
import os
import signal
import socketserver
import sys
import threading
from unittest.mock import Mock

import pytest

import fm_deliver
from fm_deliver.plugin import BackendError, Capture
from fm_deliver_cmux_tui.backend import CmuxTui
from fm_deliver_cmux_tui.client import Connection
from fm_deliver_cmux_tui.replies import Creation, Tree
from tests.multiplexers.cmux_tui import started
from tests.support.waiting import until

real = pytest.mark.cmux_tui


@pytest.fixture
def server(home):
    with started(home, {"HOME": str(home), "PATH": os.environ["PATH"]}) as found:
        yield found


@pytest.fixture
def backend(server):
    return CmuxTui(server[0])


def showing(backend, address, text):
    until(lambda: text in backend.capture(address).screen, repr(text))
    return backend.capture(address)


def shell(backend, script, **options):
    return backend.open(["sh", "-c", script], cwd="/", **options)


def failure(call, *arguments):
    with pytest.raises(BackendError) as caught:
        call(*arguments)
    return caught.value.reason, caught.value.maybe_written


@real
def test_focus_makes_the_terminals_workspace_the_active_one(backend):
    for address in [shell(backend, "cat"), shell(backend, "cat")][::-1]:
        backend.focus(address)
        with Connection(backend.server, 5) as link:
            terminals = link.command("list-workspaces", Tree).terminals()
        assert [each for each, workspace, _ in terminals if workspace.active] == [address]


@real
def test_a_hidden_cursor_keeps_its_place(backend):
    seen = showing(backend, shell(backend, r"printf '\033[?25l\n\nready'; cat"), "ready")
    assert (seen.cursor, seen.cursor_visible) == ((5, 2), False)


@real
def test_a_kept_terminal_is_dead_and_takes_no_key(backend):
    with Connection(backend.server, 5) as link:
        workspace = link.change("workspace.create", Creation, initial_content="empty").value
        options = {"argv": ["echo", "last words"], "on_exit": "keep"}
        made = link.change("workspace.run", Creation, workspace=workspace.workspace_id, **options)
    address = made.value.terminal_id
    until(lambda: backend.capture(address).dead, "the program to end")
    seen = showing(backend, address, "last words")
    assert failure(backend.press, address, ["Enter"], seen) == ("write_refused", False)


@real
def test_only_a_whole_id_is_an_address(backend):
    address = shell(backend, "cat", name="worker")
    assert backend.find("worker") == address
    for loose in ("current", "worker", address[:12], "term_" + "0" * 32):
        assert failure(backend.capture, loose) == ("no_pane", False)
        assert failure(backend.close, loose) == ("no_pane", False)


@real
def test_opening_leaves_the_focus_where_it_was(backend):
    shell(backend, "cat", name="mine")
    shell(backend, "cat", name="new")
    with Connection(backend.server, 5) as link:
        workspaces = link.command("list-workspaces", Tree).workspaces
    assert [each.name for each in workspaces if each.active] == ["mine"]


@real
def test_a_shell_that_took_over_is_seen_and_gets_nothing(backend):
    address = backend.open(["sh", "-i"], cwd="/", env={"PS1": "up>"})
    backend.press(address, [*"cat", "Enter"], showing(backend, address, "up>"))
    until(lambda: backend.capture(address).foreground[0].argv == ("cat",), "cat to start")
    seen = backend.capture(address)
    backend.press(address, ["C-d"], seen)
    pane = fm_deliver.attach(f"cmux-tui@{backend.server}:{address}")
    until(lambda: pane.read().activity == "gone", "the shell")
    assert failure(backend.paste, address, "words", seen) == ("write_refused", False)


@real
def test_a_program_knows_its_own_terminal(backend):
    code = f"from {CmuxTui.__module__} import CmuxTui; print(CmuxTui().own_pane(), '.'); input()"
    address = backend.open([sys.executable, "-c", code], cwd="/")
    assert showing(backend, address, " .").screen.split()[0] == address


@real
def test_the_checked_version_is_the_lab_s(backend):
    from fm_deliver_cmux_tui import register_backends

    assert backend.version() in register_backends()[0].checked.versions


@real
@pytest.mark.parametrize(
    ("number", "reason"), [(signal.SIGSTOP, "backend_timeout"), (signal.SIGKILL, "no_server")]
)
def test_a_hung_or_dead_server_is_not_a_missing_pane(backend, server, number, reason):
    address = shell(backend, "cat")
    seen = backend.capture(address)
    server[1].send_signal(number)
    os.waitid(os.P_PID, server[1].pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    if number == signal.SIGSTOP:
        backend.timeout = 0.2
    assert failure(backend.capture, address) == (reason, False)
    assert failure(backend.paste, address, "words", seen) == (reason, False)


def test_no_socket_is_no_server(home, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(home))
    assert CmuxTui().server == f"{home}/cmux-tui-{os.getuid()}/main.sock"
    assert failure(CmuxTui("other").panes) == ("no_server", False)


@pytest.mark.parametrize(
    "reply", [b"ERROR: what?", b"[]", json.dumps({"ok": True, "data": {"workspaces": 3}}).encode()]
)
def test_a_senseless_reply_is_an_error(home, reply):
    class Babbler(socketserver.StreamRequestHandler):
        def handle(self):
            self.rfile.readline()
            self.wfile.write(reply + b"\n")

    with socketserver.UnixStreamServer(str(home / "s"), Babbler) as babbler:
        threading.Thread(target=babbler.handle_request, daemon=True).start()
        paste = CmuxTui(str(home / "s")).paste
        assert failure(paste, "term_1", "words", Capture(screen="")) == ("backend_error", False)


def test_a_socket_that_is_not_open_to_us(home, monkeypatch):
    # A file's mode would not stop root.
    monkeypatch.setattr("socket.socket.connect", Mock(side_effect=PermissionError))
    assert failure(CmuxTui(str(home / "s")).panes) == ("access_denied", False)
