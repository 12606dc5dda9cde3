"""A person starts typing during a send to the practice agent."""

from contextlib import closing

import pexpect
import pytest

import fm_deliver
from fm_deliver.model.errors import BackendError
from fm_deliver_tmux.backend import Tmux
from tests.support.command import run
from tests.support.practice_log import spawn_with_logs, use_reader
from tests.support.waiting import until

TEXT = "Run the tests."
LONG = "word " * 900 + "end"


@pytest.mark.parametrize("text", [TEXT, "Open @main.py", LONG, "one\ntwo"], ids=lambda t: t[:8])
@pytest.mark.parametrize(("head", "tail"), [("", "x"), ("so ", "and then "), ("so", "")])
def test_our_text_is_taken_out_of_a_persons(agent, pty_pane, text, head, tail):
    agent.on("before_paste", "type", head)
    agent.on("after_paste", "type", tail)
    receipt = pty_pane.send(text)
    assert (receipt.outcome, receipt.reason) == ("deferred", "foreign_text")
    agent.type("!")
    assert (agent.status().composer, agent.messages()) == (f"{head}{tail}!", [])


def test_text_that_cannot_be_counted_is_left_alone(agent, pty_pane):
    agent.on("after_paste", "type", "e\u0301")
    receipt = pty_pane.send(TEXT)
    assert (receipt.outcome, receipt.reason) == ("unconfirmed", "foreign_text")
    assert agent.keys() == []


def test_a_paste_that_became_chips_of_an_unknown_kind_is_erased(agent, config_folder):
    (config_folder / "harnesses" / "practice.toml").write_text("[paste]\nchips = []\n")
    with fm_deliver.spawn(agent.argv) as pane:
        receipt = pane.send(LONG, timeout=3)
    assert (receipt.outcome, receipt.reason) == ("deferred", "no_echo")
    assert not agent.keys().count("Enter")


def test_erasing_the_knock_spares_a_key_that_has_not_been_drawn(agent, pty_pane):
    agent.on("before_key", "type", "x")
    assert pty_pane.send("one\ntwo", wait=0).outcome == "deferred"
    agent.type("y")
    assert (agent.status().composer, agent.messages()) == ("xy", [])


@pytest.mark.parametrize("text", [TEXT, "y"])
def test_a_key_that_goes_in_with_ours_is_reported(agent, tmux_target, text):
    agent.on("before_submit", "type", "x")
    done = run("send", "--id", "k", tmux_target, text)
    assert (done.code, agent.messages()) == (0, [f"{text}x"])
    assert "altered" in done.stderr
    assert [fm_deliver.resolve("k").altered, fm_deliver.log()[0].altered] == [True, True]
    assert not fm_deliver.send(tmux_target, text).altered


@pytest.mark.parametrize("order", [("type", "x"), ("press", "Backspace")])
def test_the_log_tells_what_the_screen_does_not_show(agent, config_folder, order):
    use_reader(config_folder)
    text = "\n".join(f"line {n} of many" for n in range(10))
    with spawn_with_logs(agent) as pane:
        assert not pane.send(text).altered
        until(lambda: pane.read().activity == "idle", "the turn to end")
        agent.on("before_submit", *order)
        reply = pane.ask(text)
    assert (reply.altered, reply.reply) == (True, "Reply 2.")
    assert agent.messages()[1] != text


def attached(tmux_server):
    argv = ["-u", "-S", str(tmux_server.socket), "attach"]
    client = pexpect.spawn("tmux", argv, env={"TERM": "xterm"}, dimensions=(25, 80))
    until(lambda: tmux_server.run("list-clients").strip(), "the client")
    return closing(client)


def test_a_send_holds_back_while_somebody_types(agent, tmux_server, tmux_target):
    with attached(tmux_server) as client:

        def is_held_back():
            client.send("\x1b[C")
            until(agent.keys, "the person's key")
            return fm_deliver.send(tmux_target, "Held.", wait=0).reason == "typing"

        until(is_held_back, "a send just after a key")
        assert fm_deliver.send(tmux_target, TEXT).ok
    assert agent.messages()[-1] == TEXT


def test_tmux_refuses_a_write_if_a_key_came_after_the_look(agent, tmux_server, tmux_pane_id):
    tmux = Tmux(str(tmux_server.socket))
    assert tmux.capture(tmux_pane_id).typed_at is None
    with attached(tmux_server) as client:
        seen = tmux.capture(tmux_pane_id)

        def has_typed():
            client.send("\x1b[C")
            return tmux.capture(tmux_pane_id).typed_at > seen.typed_at

        until(has_typed, "a key in a later second")
        with pytest.raises(BackendError) as refused:
            tmux.press(tmux_pane_id, ["Enter"], seen)
    assert refused.value.reason == "write_refused"
    assert not agent.keys().count("Enter")
