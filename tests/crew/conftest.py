from pathlib import Path

import pytest

from fm_deliver.crew.home import Home


@pytest.fixture
def home(home: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Home:
    """An empty firstmate home, which `FM_HOME` names, on top of every test's private folders."""
    home = Home.at(tmp_path / "firstmate")
    home.state.mkdir(parents=True)
    (home.root / "data").mkdir()
    monkeypatch.setenv("FM_HOME", str(home.root))
    monkeypatch.delenv("FM_STATE_OVERRIDE", raising=False)
    return home


@pytest.fixture
def write_task(home: Home):
    """`write_task("t1", window="%3", harness="practice")` writes a record and gives its path."""

    def write(id: str, **fields: str) -> Path:
        fields = {"window": f"crew:fm-{id}", "kind": "ship", **fields}
        path = home.path(id, ".meta")
        path.write_text("".join(f"{key}={value}\n" for key, value in fields.items()))
        return path

    return write


@pytest.fixture
def crewmate(write_task, tmux_server, tmux_pane_id, monkeypatch):
    """The `Pane` of the task t1, which is the practice agent."""
    from fm_deliver import attach

    monkeypatch.setenv("TMUX", f"{tmux_server.socket},{tmux_server.pid},0")
    write_task("t1", window=tmux_pane_id, harness="practice")
    return attach("t1")
