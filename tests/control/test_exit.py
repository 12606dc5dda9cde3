import os
import shlex
import signal

import psutil
import pytest

import fm_deliver
from tests.support.limits import timeout_counts_once
from tests.support.waiting import until


@pytest.fixture
def in_shell(agent):
    with fm_deliver.spawn(["bash", "--norc", "-i"], env={"PS1": "$ "}) as pane:
        until(lambda: "$" in pane.peek(), "the prompt")
        pane.key(*shlex.join(agent.argv), "Enter")
        until(lambda: pane.read().composer == "empty", "the composer")
        yield pane


def test_a_busy_agent_is_interrupted_and_the_shell_gets_nothing(agent, in_shell):
    pid = agent.give_back().pid
    assert in_shell.send("SLOW 600").ok
    result = in_shell.exit()
    assert (result.reason, result.activity, result.source) == ("exited", "gone", "process")
    until(lambda: not psutil.pid_exists(pid), "the shell to reap it")
    assert (agent.interruptions(), agent.commands()) == (1, ["/quit"])
    assert in_shell.exit().reason == "already_gone"
    assert "No such file" not in in_shell.peek()


def test_a_suspended_agent_has_not_gone(agent, in_shell):
    os.kill(agent.status().pid, signal.SIGSTOP)
    until(lambda: in_shell.read().activity == "gone", "the shell")
    result = in_shell.exit()
    assert (result.outcome, result.reason) == ("deferred", "suspended")


@pytest.mark.parametrize("draft", ["half a thought", "/quit"])
def test_a_draft_defers_it_before_any_interrupt(agent, pty_pane, draft):
    agent.busy()
    agent.type(draft)
    until(lambda: pty_pane.read().text == draft, "the draft")
    result = pty_pane.exit()
    assert (result.outcome, result.reason) == ("deferred", "draft")
    assert (agent.status().composer, agent.keys()) == (draft, [])


def test_a_dialog_defers_it(agent, pty_pane):
    agent.open_dialog()
    until(lambda: pty_pane.read().dialog, "the dialog")
    assert pty_pane.exit().reason == "dialog"
    assert agent.keys() + agent.pastes() == []


def test_a_queued_message_defers_it(agent, pty_pane):
    assert [pty_pane.send(text).outcome for text in ("SLOW 600", "next")] == ["delivered", "queued"]
    result = pty_pane.exit()
    assert (result.outcome, result.reason) == ("deferred", "busy")
    assert agent.status().queue == ("next",)


def test_a_second_exit_finishes_one_whose_key_was_lost(agent, pty_pane):
    agent.swallow_submit()
    with timeout_counts_once(agent.keys):
        first = pty_pane.exit(timeout=0.1)
    assert (first.outcome, first.reason) == ("unconfirmed", "still_running")
    assert pty_pane.exit().reason == "exited"
    assert agent.commands() == ["/quit"]


def test_a_pane_that_ends_with_its_agent_is_reported(agent, tmux_server, tmux_target):
    result = fm_deliver.attach(tmux_target).exit()
    assert (result.reason, agent.commands()) == ("exited", ["/quit"])
