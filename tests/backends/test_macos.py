"""The code that runs only on macOS, under `MacOS`."""

import os
import sys

import psutil
import pytest

import fm_deliver
from fm_deliver.plugin import foreground_of, process_table
from fm_deliver.plugin.processes import environment_of, facts_of
from fm_deliver.testing.conformance.bench import Bench, Fixtures
from fm_deliver.testing.conformance.relaunching import Relaunching
from fm_deliver.turns.caller import ancestors
from fm_deliver_cmux.backend import Cmux
from fm_deliver_pty.backend import Pty
from fm_deliver_zellij.backend import Zellij
from tests.multiplexers import cmux, zellij_stand_in
from tests.multiplexers.zellij import SESSION
from tests.support.macos import LONGEST_SOCKET, MacOS
from tests.support.recorder import showing
from tests.support.waiting import until

WAITS = [sys.executable, "-ISc", "print('ready'); input()"]
TITLED = """
import ctypes, sys
if sys.platform == "darwin":
    libc = ctypes.CDLL(None)
    libc._NSGetArgc.restype = ctypes.POINTER(ctypes.c_int)
    libc._NSGetArgv.restype = ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p))
    argv = libc._NSGetArgv()[0]
    last = argv[libc._NSGetArgc()[0] - 1]
    start, end = argv[0], last + len(ctypes.string_at(last)) + 1
else:
    start, end = map(int, open("/proc/self/stat").read().rpartition(")")[2].split()[45:47])
ctypes.memmove(start, b"pi".ljust(end - start, bytes(1)), end - start)
print("ready")
input()
"""


@pytest.fixture
def macos(monkeypatch):
    return MacOS(monkeypatch)


@pytest.fixture
def start(macos):
    """Runs a program on a new terminal, and gives its process."""
    pty, panes = Pty(), []

    def run(argv, **env):
        panes.append(pty.open(argv, cwd="/", env=env))
        return showing(pty, panes[-1]).foreground[0]

    yield run
    for pane in panes:
        pty.close(pane)


@pytest.fixture(params=[(zellij_stand_in, Zellij), (cmux, Cmux)], ids=["zellij", "cmux"])
def backend(request, macos, home, monkeypatch):
    multiplexer, kind = request.param
    with multiplexer.serve(home, {"HOME": str(home), "PATH": os.environ["PATH"]}) as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield kind(running.server)


def test_a_start_is_as_earlier_journals_have_it_and_outlasts_a_sleep(macos, start):
    process = start(WAITS)
    assert process.started == str(psutil.Process(process.pid).create_time())
    before = (foreground_of(process.pid), facts_of(process.pid), ancestors())
    macos.sleep(3600)
    assert process.started != str(psutil.Process(process.pid).create_time())
    assert (foreground_of(process.pid), facts_of(process.pid), ancestors()) == before


def test_a_stored_message_reaches_its_agent_after_a_sleep(macos, agent, tmux_target):
    pane = fm_deliver.attach(tmux_target)
    agent.type("a draft")
    until(lambda: pane.read().composer == "pending", "the draft")
    assert pane.send("hello", id="one", durable=True, wait=0).outcome == "stored"
    macos.sleep(3600)
    agent.clear()
    assert pane.send("hello", id="one", durable=True, wait=30).outcome == "delivered"
    assert agent.messages() == ["hello"]


def test_a_title_does_not_hide_the_environment(start):
    process = start([sys.executable, "-ISc", TITLED], AGENT_DIR="/a=b")
    assert (process.argv, psutil.Process(process.pid).environ()) == (("pi",), {})
    assert (
        environment_of(process.pid)["AGENT_DIR"] == facts_of(process.pid)[1]["AGENT_DIR"] == "/a=b"
    )
    assert "ptr_munge" not in environment_of(process.pid)


def test_a_title_is_as_long_as_the_command_line_that_it_hides(start):
    argv = [sys.executable, "-ISc", TITLED]
    plain, longer = (psutil.Process(start([*argv, *more]).pid) for more in ([], ["--tools"]))
    lengths = [len("\0".join(process_table.command_of(each))) for each in (plain, longer)]
    assert lengths[1] - lengths[0] == len(" --tools")


def test_a_process_that_psutil_fails_on_is_still_in_the_foreground(macos, start):
    process = start(WAITS)
    macos.unreadable.add(process.pid)
    assert [each.pid for each in foreground_of(process.pid)] == [process.pid]
    assert environment_of(process.pid) == facts_of(process.pid)[1] == {}
    assert list(process_table.daemons_with("--no-such-option")) == []


def test_an_agent_is_found_behind_a_shell_that_hides_its_environment(macos, backend, home):
    script = '"$@"; echo ended; read line'
    panes = [
        backend.open(["/bin/sh", "-m", "-c", script, "sh", *WAITS, word], cwd=str(home))
        for word in ("one", "two")
    ]
    for pane in panes:
        showing(backend, pane)
    macos.sleep(3600)
    later = type(backend)(backend.server)
    seen = [later.capture(pane) for pane in panes]
    assert [each.foreground[0].argv[-1] for each in seen] == ["one", "two"]
    later.press(panes[0], ["Enter"], seen[0])
    until(lambda: "ended" in later.capture(panes[0]).screen, "the program's end")
    assert later.capture(panes[0]).foreground[0].argv[0] == "/bin/sh"


def test_a_relaunch_goes_through_a_shell_that_hides_its_environment(backend, home):
    bench = Bench(Fixtures(), backend, home)
    Relaunching().test_a_relaunch_is_finished_or_refused_before_the_agent_is_stopped(bench)
    assert list((home / "s/starts").iterdir()) == []


def test_zellij_is_reached_where_only_the_unresolved_path_fits(macos, home, monkeypatch):
    (real := home / ("private" * 12)).mkdir()
    (short := home / "var").symlink_to(real)
    assert len(f"{real}/z/contract_version_1/{SESSION}") > LONGEST_SOCKET
    with zellij_stand_in.serve(short, {"HOME": str(home), "PATH": os.environ["PATH"]}) as running:
        monkeypatch.setenv("PATH", running.env["PATH"])
        monkeypatch.setenv("ZELLIJ_SOCKET_DIR", running.server)
        # The journal has the resolved path.
        for backend in (Zellij(), Zellij(str(real / "z"))):
            probe = Bench(Fixtures(), backend, home).probe()
            assert (backend.server, probe.received()) == (str(real / "z"), b"")
            assert probe.capture().foreground[0].pid == probe.facts.pid
