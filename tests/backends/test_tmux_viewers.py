"""A person's keys count for the window that they are looking at, and for no other."""

import pexpect

from fm_deliver_tmux.backend import Tmux
from tests.support.waiting import until


def test_keys_are_dated_only_for_the_window_on_show(tmux_server):
    shown = tmux_server.open(["cat"])
    hidden = tmux_server.run("new-window", "-d", "-n", "a,}#b", "-P", "-F", "#{pane_id}", "cat")
    tmux = Tmux(tmux_server.socket)
    assert tmux.capture(shown).typed_at is None
    words = ["-S", tmux_server.socket, "attach"]
    with pexpect.spawn(tmux_server.binary, words, env=tmux_server.env | {"TERM": "xterm"}):
        until(lambda: tmux.capture(shown).typed_at, "the client")
        assert tmux.capture(hidden).typed_at is None
        tmux_server.run("select-window", "-t", hidden)
        assert [bool(tmux.capture(pane).typed_at) for pane in (shown, hidden)] == [False, True]
    assert [tmux.capture(pane).window for pane in (shown, hidden)] == [None, "a,}#b"]
