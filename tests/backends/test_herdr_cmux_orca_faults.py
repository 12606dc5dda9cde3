"""What can go wrong with a socket, on each backend that has a stand-in."""

import time
from contextlib import ExitStack
from unittest.mock import Mock

import pytest

import fm_deliver
from fm_deliver.places.setup import Setup
from fm_deliver.plugin import JsonSocket
from fm_deliver.testing import PracticeAgent
from tests.multiplexers.stand_ins.bench import KINDS, Bench, fails
from tests.support.command import report, run
from tests.support.recorder import bracketed
from tests.support.waiting import until

PASTES = {"herdr": "pane.send_input", "cmux": "terminal.paste", "orca": "terminal.send"}


@pytest.fixture(params=KINDS)
def bench(request, home):
    with Bench(request.param, home) as bench:
        yield bench


@pytest.mark.parametrize("name", ["cmux", "orca"])
def test_it_is_labelled_as_checked_on_a_stand_in(name):
    assert Setup().registry.backends[name].checked.how == "stand-in"


@pytest.mark.parametrize("name", KINDS)
def test_with_no_server_it_says_so_and_runs_nothing(name, monkeypatch):
    monkeypatch.setattr("subprocess.Popen", None)
    with fails("no_server"):
        KINDS[name][1]().panes()


def test_a_missing_pane(bench):
    receipt = report("send", bench.target("nowhere"), "hello", code=1)
    assert receipt["reason"] == "no_pane"


def test_focus_names_its_pane(bench):
    for pane in [bench.record()[1] for _ in range(2)]:
        bench.backend.focus(pane)
        assert bench.server.in_front == pane
    with fails("no_pane"):
        bench.backend.focus("nowhere")
    assert bench.server.in_front == pane


def test_a_dead_server(bench):
    _, pane, seen = bench.record()
    bench.server.stop()
    with fails("no_server"):
        bench.backend.capture(pane)
    with fails("no_server"):
        bench.backend.paste(pane, "secret", seen)


def hurry_after_a_write(monkeypatch):
    """A short `timeout` could run out in the requests that come before it."""
    receive = JsonSocket.receive_line

    def hurried(connection):
        if connection._maybe_written:
            connection._deadline = time.monotonic() + 0.5
        return receive(connection)

    monkeypatch.setattr(JsonSocket, "receive_line", hurried)


@pytest.mark.parametrize(
    "reply", [b"<html>\n", b"[]\n", b"{}\n", b'{"ok":true,"result":7}\n', b'{"ok"', "odd", "hang"]
)
def test_a_bad_reply_says_whether_text_may_have_gone_in(bench, reply, monkeypatch):
    _, pane, seen = bench.record()
    reason, hangs = "backend_error", reply == "hang"
    if hangs:
        reply, reason = bench.server.HANG, "backend_timeout"
        hurry_after_a_write(monkeypatch)
    bench.server.overrides = {PASTES[bench.name]: reply}
    with fails(reason, maybe_written=True):
        bench.backend.paste(pane, "secret", seen)
    if hangs:
        bench.backend.timeout = 0.5
    bench.server.overrides = {"*": reply}
    # Nothing is asked of herdr before a write.
    with fails(reason, maybe_written=bench.name == "herdr"):
        bench.backend.paste(pane, "secret", seen)
    with fails(reason):
        bench.backend.capture(pane)


def test_a_megabyte_that_json_inflates_arrives_as_one_paste(bench):
    recorder, pane, seen = bench.record()
    bench.backend.timeout = 60
    bench.backend.paste(pane, text := '"語\n' * 200_000, seen)
    assert recorder.received(bench.backend, pane) == bracketed(text)


def test_a_send_by_name_is_delivered_and_a_draft_is_kept(bench, agent):
    bench.backend.open(agent.argv, cwd=str(bench.folder), name="worker")
    pane = fm_deliver.attach(bench.target("worker"))
    until(lambda: pane.read().composer == "empty", "the composer")
    assert pane.send("one\ntwo").outcome == "delivered"
    agent.type("my own words")
    until(lambda: pane.read().text == "my own words", "the draft")
    assert pane.send("three", wait=0).outcome == "deferred"
    assert (agent.messages(), agent.pastes()) == (["one\ntwo"], ["¬", "one\ntwo"])


def test_a_socket_that_is_not_open_to_us(bench, monkeypatch):
    _, pane, seen = bench.record()
    with monkeypatch.context() as patch, fails("access_denied"):
        # A file's mode would not stop root.
        patch.setattr("socket.socket.connect", Mock(side_effect=PermissionError))
        bench.backend.paste(pane, "secret", seen)


def test_list_finds_the_agent_in_each(home):
    variables = ("HERDR_SOCKET_PATH", "CMUX_SOCKET_PATH", "ORCA_USER_DATA_PATH")
    env, targets = {}, set()
    with ExitStack() as stack:
        for name, variable in zip(KINDS, variables, strict=True):
            agent = stack.enter_context(PracticeAgent())
            bench = stack.enter_context(Bench(name, home))
            address = bench.backend.open(agent.argv, cwd=str(home))
            pane = fm_deliver.attach(bench.target(address))
            until(lambda pane=pane: pane.read().composer == "empty", "the composer")
            bench.record()
            env[variable] = bench.backend.server
            targets.add(f"{name}:{address}")
        result = run("list", "--json", env=env)
    assert (result.code, {each["target"] for each in result.objects}) == (0, targets)
