import pytest

from tests.launching.pupil import Pupil


@pytest.fixture
def pupil(tmp_path, config_folder, tmux_server, monkeypatch):
    monkeypatch.setenv("TMUX", f"{tmux_server.socket},{tmux_server.pid},0")
    monkeypatch.setenv("SHELL", "/bin/sh")
    return Pupil(tmp_path, config_folder, tmux_server)
