"""The connection is cut at each stage of a request: once, and a true exit code."""

import signal
import subprocess

import psutil
import pytest

import fm_deliver
from fm_deliver.api.hosts.pane import RemotePane
from tests.support.command import EXECUTABLE, Result, report
from tests.support.sshd import HOST
from tests.support.waiting import until

pytestmark = pytest.mark.ssh


def serving():
    mine = psutil.Process().children(recursive=True)
    return [p for p in mine if p.name() == "fm-deliver" and "serve-request" in p.cmdline()]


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


def test_cut_for_good_the_host_finishes(sshd, agent, tmux_target, meanwhile, configure):
    configure("timeout = 4")
    agent.on("before_paste", "stall")
    sending = meanwhile(report, "send", "--host", HOST, "--id", "a", tmux_target, "hello", code=3)
    until(lambda: agent.status().stalled, "the paste")
    sshd.accepting = False
    sshd.cut()
    agent.resume()
    assert f"`fm-deliver resolve --host {HOST} a`" in sending.result()["detail"]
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
    pane = RemotePane(HOST, tmux_target)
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


def test_a_shared_connection_that_went_silent_is_passed_by(sshd, agent, tmux_target, configure):
    assert fm_deliver.log(host=HOST) == []
    sshd.freeze()
    configure("timeout = 4")
    assert fm_deliver.send(tmux_target, "hello", host=HOST).outcome == "delivered"
    assert (agent.messages(), len(sshd.connections)) == (["hello"], 2)


def test_unreachable_is_not_gone(sshd):
    sshd.accepting = False
    result = report("wait", "--host", HOST, "%1", "--until", "gone", code=4)
    assert (result["reason"], result["activity"]) == ("host_unreachable", "unknown")
