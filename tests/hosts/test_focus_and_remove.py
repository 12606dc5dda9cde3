import pytest

from tests.support.command import report
from tests.support.sshd import HOST


@pytest.mark.ssh
def test_on_another_host(sshd, tmux_server, tmux_target):
    assert report("focus", tmux_target, "--host", HOST)["reason"] == "focused"
    removed = report("remove", tmux_target, "--host", HOST)
    assert (removed["reason"], removed["host"]) == ("removed", HOST)
    assert tmux_server.run("list-sessions") == ""
