"""`focus`, `list --count`, and the manual's lines for tmux.conf, with a client attached."""

import os
import re
import sys
from contextlib import closing, suppress
from pathlib import Path

import pexpect
import pytest

import fm_deliver
from tests.support.command import report, run
from tests.support.tmux_server import TmuxServer
from tests.support.waiting import until

pytestmark = pytest.mark.tmux
MANUAL = Path(__file__).parents[2] / "docs" / "status-bar.md"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    with TmuxServer(env=dict(os.environ)) as server:
        monkeypatch.setenv("TMUX", f"{server.socket},{server.pid},0")
        yield server


def agent(server, draft=False):
    address = server.open([sys.executable, "-m", "fm_deliver.testing.practice"])
    pane = fm_deliver.attach(address)
    until(lambda: pane.read().composer == "empty", "the composer")
    if draft:
        pane.key("x")
        until(lambda: pane.read().composer == "pending", "the draft")
    return address


def test_the_manuals_lines_show_a_count_and_go_round_those_that_need_a_person(server, tmp_path):
    idle, first, second = agent(server), agent(server, draft=True), agent(server, draft=True)
    (tmp_path / "conf").write_text(re.search(r"```tmux\n(.*?)```", MANUAL.read_text(), re.S)[1])
    server.run("source-file", tmp_path / "conf")
    argv = ["-u", "-S", server.socket, "attach", "-t", idle]
    env = {"TERM": "xterm-256color", "PATH": os.environ["PATH"]}
    with closing(pexpect.spawn(server.binary, argv, env=env, dimensions=(41, 120))) as client:

        def shows(pane):
            with suppress(pexpect.TIMEOUT):
                client.read_nonblocking(1 << 20, 0)
            return server.run("list-clients", "-F", "#{pane_id} #{pane_in_mode}") == f"{pane} 0"

        client.expect_exact("2 need you, 1 idle", timeout=60)
        for pane in (first, second, first):
            client.send("\x02a")
            until(lambda pane=pane: shows(pane), f"the focus on {pane}")
        assert report("focus", idle)["reason"] == "focused"
        assert shows(idle)
        for pane in (first, second):
            server.run("kill-pane", "-t", pane)
        client.send("\x02a")
        client.expect_exact("Nobody needs you", timeout=60)
        assert shows(idle)


def test_without_a_client_the_pane_is_chosen_in_its_session(server):
    first = server.open(["cat"])
    server.run("new-window", "-t", "0:", "cat")
    assert fm_deliver.attach(first).focus().ok
    assert server.run("display-message", "-p", "-t", "0:", "#{pane_id}") == first
    assert fm_deliver.attach("%99").focus().reason == "no_pane"
    assert fm_deliver.focus_next().exit_code == 4
    assert str(fm_deliver.Counts.of(fm_deliver.overview())) == "no agents"


@pytest.mark.parametrize("words", ["focus", "focus %1 --next", "list --count --live"])
def test_options_that_exclude_each_other(words):
    assert run(*words.split()).code == 2
