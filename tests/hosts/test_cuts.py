"""The connection is cut at each stage of a request: once, and a true exit code."""

import os
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

import fm_deliver
from fm_deliver import Pane, Setup
from fm_deliver.places.find import find
from fm_deliver.remote.ssh import Attempt
from tests.launching.pupil import Pupil
from tests.support.command import EXECUTABLE, Result, report
from tests.support.sshd import HOST
from tests.support.waiting import until

pytestmark = pytest.mark.ssh

GREET = r"""printf '\036fm-deliver {"type":"greeting","version":1}\n'"""


def serving():
    return list(filter(serves, psutil.Process().children(recursive=True)))


def serves(process):
    """Its tmux clients come and go, and each looks like it until the exec."""
    with suppress(psutil.NoSuchProcess):
        fits = process.name() == "fm-deliver" and "serve-request" in process.cmdline()
        return fits and psutil.Process(process.ppid()).name() != "fm-deliver"
    return False


@pytest.mark.parametrize("comes_back", [True, False])
def test_cut_before_the_request(sshd, agent, tmux_target, meanwhile, comes_back):
    held = sshd.folder / "held"
    sshd.profile.write_text(f"if mkdir {held}; then cat; exit; fi")
    sending = meanwhile(fm_deliver.send, tmux_target, "hello", host=HOST)
    until(held.exists, "the login")
    sshd.accepting = comes_back
    sshd.cut()
    receipt = sending.result()
    expected = (0, "in_history", ["hello"]) if comes_back else (4, "host_unreachable", [])
    assert (receipt.exit_code, receipt.reason, agent.pastes()) == expected


@pytest.mark.parametrize("moment", ["before_paste", "before_submit"])
def test_cut_during_a_delivery(sshd, agent, tmux_target, meanwhile, moment):
    """At `before_submit` the key has been pressed, and the agent has yet to show it."""
    agent.on(moment, "stall")
    sending = meanwhile(report, "send", "--host", HOST, tmux_target, "hello")
    until(lambda: agent.status().stalled, moment)
    sshd.cut()
    until(lambda: len(sshd.commands) == 2, "the second attempt")
    agent.resume()
    assert sending.result()["outcome"] == "delivered"
    assert (agent.pastes(), agent.keys(), agent.messages()) == (["hello"], ["Enter"], ["hello"])


def test_cut_for_good_the_host_finishes(sshd, agent, tmux_target, meanwhile, clock):
    agent.on("before_paste", "stall")
    sending = meanwhile(fm_deliver.send, tmux_target, "hello", id="a", host=HOST)
    until(lambda: agent.status().stalled, "the paste")
    sshd.accepting = False
    sshd.cut()
    agent.resume()
    assert sending.result().exit_code == 3
    assert f"`fm-deliver resolve --host {HOST} a`" in sending.result().detail
    again = fm_deliver.send(tmux_target, "hello", id="a", host=HOST)
    assert (again.exit_code, "Keep the same id" in again.detail) == (4, True)
    assert report("resolve", "--host", HOST, "a", code=3)["reason"] == "host_unreachable"
    until(agent.messages, "the host to finish by itself")
    sshd.accepting = True
    assert report("resolve", "--host", HOST, "a")["outcome"] == "delivered"
    assert (agent.pastes(), agent.keys()) == (["hello"], ["Enter"])


def test_a_send_that_still_waits_there_is_not_called_unsent(sshd, agent, tmux_target):
    agent.type("mine")
    argv = [EXECUTABLE, "send", "--json", "--host", HOST, "--id=a", "--wait=60", tmux_target, "hi"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as sender:
        until(lambda: fm_deliver.log(host=HOST), "the request")
        sender.send_signal(signal.SIGINT)
        stopped = Result(sender.wait(), sender.stdout.read(), "")
    assert (stopped.code, stopped.object["reason"]) == (3, "interrupted")
    assert fm_deliver.resolve("a", wait=0, host=HOST).outcome == "unconfirmed"
    agent.clear()
    assert fm_deliver.resolve("a", host=HOST).outcome == "delivered"
    assert agent.messages() == ["hi"]


@pytest.fixture
def first_answer_lost(sshd, configure):
    """The first request is carried out in full, and only the greeting comes back."""
    script = sshd.folder / "lossy"
    script.write_text(
        f'mkdir {sshd.folder}/lost || exec {sshd.installed} "$@"\n'
        f'{sshd.installed} "$@" | {{ read -r line; echo "$line"; cat > /dev/null; }}\n'
    )
    configure(f'command = "sh {script}"')


def test_a_receipt_that_was_lost_is_fetched_again(sshd, agent, tmux_target, first_answer_lost):
    receipt = fm_deliver.send(tmux_target, "hello", host=HOST)
    assert (receipt.outcome, len(sshd.commands), agent.pastes()) == ("delivered", 2, ["hello"])


def test_a_key_is_not_pressed_again(sshd, agent, tmux_target, first_answer_lost):
    pane = Pane(find(Setup(), tmux_target, host=HOST))
    pane.key("x")
    pane.key("y")
    until(lambda: agent.keys()[-1:] == ["y"], "the last key")
    assert (len(sshd.commands), agent.keys()) == (3, ["x", "y"])


def test_an_interrupt_that_died_half_way_is_not_repeated(sshd, agent, tmux_target, meanwhile):
    agent.busy()
    agent.on("before_key", "stall")
    interrupting = meanwhile(report, "interrupt", "--host", HOST, tmux_target, code=3)
    until(lambda: agent.status().stalled, "the key")
    (process,) = serving()
    process.kill()
    assert interrupting.result()["reason"] == "interrupted"
    agent.resume()
    assert len(until(agent.keys, "the key")) == 1


def test_a_shared_connection_that_went_silent_is_passed_by(sshd, agent, tmux_target, monkeypatch):
    def impatient_when_shared(argv, request, timeout):
        return Attempt(argv, request, timeout if "-Snone" in argv else 0.2)

    assert fm_deliver.log(host=HOST) == []
    sshd.freeze()
    monkeypatch.setattr("fm_deliver.remote.host.Attempt", impatient_when_shared)
    assert fm_deliver.send(tmux_target, "hello", host=HOST).outcome == "delivered"
    assert (agent.messages(), len(sshd.connections)) == (["hello"], 2)


def test_a_wait_that_is_cut_keeps_its_time_limit(sshd, tmux_target, meanwhile, clock):
    heard = sshd.folder / "heard"
    sshd.profile.write_text(
        f"if mkdir {heard}.once; then {GREET}; read -r _; : > {heard}; cat; exit; fi"
    )
    waiting = meanwhile(Pane(find(Setup(), tmux_target, host=HOST)).wait, "busy", timeout=60)
    until(heard.exists, "the request")
    clock.ahead = 60
    sshd.cut()
    result = waiting.result(timeout=50)
    assert (result.exit_code, result.reason, len(sshd.commands)) == (4, "timed_out", 2)
    assert "within 60 s" in result.detail


@pytest.mark.parametrize("killed", [False, True], ids=["cut", "killed"])
def test_a_launch_starts_one_agent(sshd, tmux_server, tmp_path, meanwhile, killed):
    config = sshd.folder / ".config/fm-deliver"
    (config / "harnesses").mkdir(parents=True)
    pupil = Pupil(tmp_path, config, tmux_server)
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    program = pupil.program.read_text()
    pupil.program.write_text(program.replace("\nrun(", f"\nopen({str(gate)!r}).read()\nrun("))
    sshd.profile.write_text(f"export SHELL=/bin/sh TMUX={tmux_server.socket},{tmux_server.pid},0")
    arguments = ("practice", "--host", HOST, "--message=hi")
    launching = meanwhile(report, "launch", *arguments, code=3 if killed else 0)
    until(lambda: pupil.starts, "the agent")
    with gate.open("w"):
        if killed:
            serving()[0].kill()
        else:
            sshd.cut()
        until(lambda: len(sshd.commands) == 2, "the second attempt")
    result = launching.result()
    expected = ("interrupted", []) if killed else ("ready", ["hi"])
    assert (result["reason"], pupil.messages, len(pupil.starts)) == (*expected, 1)


def test_unreachable_is_not_gone(sshd):
    sshd.accepting = False
    result = report("wait", "--host", HOST, "%1", "--until", "gone", code=4)
    assert (result["reason"], result["activity"]) == ("host_unreachable", "unknown")
