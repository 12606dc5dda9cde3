import pytest

from tests.launching.pupil import Pupil
from tests.support.command import report
from tests.support.waiting import until


@pytest.fixture
def typed(agent, tmux_server, tmux_pane_id):
    """Gives every key and paste that reached the agent, once none can be on its way. Call once."""

    def inputs():
        tmux_server.run("send-keys", "-t", tmux_pane_id, "F12")
        until(lambda: agent.keys()[-1:] == ["\x1b[24~"], "the marker key")
        return [event.text for event in agent.events("key", "paste")[:-1]]

    return inputs


@pytest.fixture
def shows(tmux_server, tmux_pane_id):
    """Waits until tmux has the text on the agent's screen."""

    def wait(text):
        until(lambda: text in tmux_server.run("capture-pane", "-p", "-t", tmux_pane_id), repr(text))

    return wait


@pytest.fixture
def shell_pane_id(tmux_server):
    pane = tmux_server.open(["sh"], env={"PS1": "❯ "})
    until(lambda: "❯" in tmux_server.run("capture-pane", "-p", "-t", pane), "the prompt")
    return pane


@pytest.fixture
def inside(tmux_server):
    """The environment of a program that runs in `tmux_server`."""
    return {"TMUX": f"{tmux_server.socket},{tmux_server.pid},0"}


@pytest.fixture
def launched(tmp_path, config_folder, tmux_server, inside):
    """The result of launching an agent named `api` in `tmux_server`."""
    Pupil(tmp_path, config_folder, tmux_server)
    return report("launch", "practice", "--name", "api", env=inside | {"SHELL": "/bin/sh"})
