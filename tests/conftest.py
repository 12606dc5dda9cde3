"""Rules for every test: a home of its own, no inherited multiplexer, no skipping."""

import os
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import fm_deliver
from fm_deliver.testing import PracticeAgent
from tests.support import needs
from tests.support.tmux_server import TmuxServer
from tests.support.waiting import until

INHERITED = (
    *("TMUX", "ZELLIJ", "HERDR", "CMUX", "ORCA", "KITTY"),
    *("FM_DELIVER", "FM_HOME", "FM_STATE", "FM_SEND", "FM_TASK"),
    *("COLUMNS", "LINES", "FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"),
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "XDG_DATA_HOME"),
    *("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "CODEX_SESSION_ID", "PI_SESSION_ID"),
)
# Default servers are looked for in the last two, and `send --all` must not find a person's.
OWN_FOLDERS = (
    *("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"),
    *("XDG_RUNTIME_DIR", "TMUX_TMPDIR"),
)

# `make test &` and `nohup` ignore these, and so would every child. A handler is not inherited.
for number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)

os.environ["FM_LAB_PREFIX"] = str(needs.LAB_PREFIX)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    lacking = needs.lacking()
    runnable, left_out = [], []
    for item in items:
        if "tmux_server" in item.fixturenames and not item.get_closest_marker("live"):
            item.add_marker("tmux")
        (left_out if any(map(item.get_closest_marker, lacking)) else runnable).append(item)
    config.hook.pytest_deselected(items=left_out)
    items[:] = runnable


def pytest_terminal_summary(terminalreporter):
    for marker, reason in needs.lacking().items():
        terminalreporter.line(f"Tests marked `{marker}` are deselected: {reason}.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


def fail_if_skipped(report):
    if report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[2]}. Don't skip: mark what the test needs."
    return report


@contextmanager
def private_home():
    # Not under pytest's folder: sockets go here, and their paths must be short.
    with (
        tempfile.TemporaryDirectory(prefix="fm-home-", ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        path = Path(folder).resolve()
        for name in [name for name in os.environ if name.startswith(INHERITED)]:
            patch.delenv(name)
        patch.setenv("HOME", str(path))
        patch.setenv("SHELL", "/bin/sh")
        for name in OWN_FOLDERS:
            (path / name.lower()).mkdir(mode=0o700)
            patch.setenv(name, str(path / name.lower()))
        yield path


@pytest.fixture(autouse=True, scope="session")
def _home_for_wider_fixtures():
    with private_home():
        yield


@pytest.fixture(autouse=True)
def home():
    with private_home() as path:
        yield path


@pytest.fixture
def config_folder(home):
    """Where fm-deliver looks for `config.toml` and `harnesses/`."""
    folder = Path(os.environ["XDG_CONFIG_HOME"], "fm-deliver")
    (folder / "harnesses").mkdir(parents=True)
    return folder


@pytest.fixture
def agent():
    """The controller of a practice agent. `pty_pane` or `tmux_target` starts it."""
    with PracticeAgent() as agent:
        yield agent


@pytest.fixture
def pty_pane(agent):
    """A `Pane` on the private pty, in which `agent` shows an empty composer."""
    with fm_deliver.spawn(agent.argv, size=(80, 24)) as pane:
        until(lambda: pane.read().composer == "empty", "the practice agent's composer")
        yield pane


@pytest.fixture
def tmux_server():
    with TmuxServer() as server:
        yield server


@pytest.fixture
def tmux_pane_id(agent, tmux_server):
    """The id of the pane of `tmux_server` in which `agent` shows an empty composer."""
    pane = tmux_server.open(agent.argv, size=(80, 24))
    until(lambda: "/help" in tmux_server.run("capture-pane", "-p", "-t", pane), "the composer")
    return pane


@pytest.fixture
def tmux_target(tmux_server, tmux_pane_id):
    return tmux_server.target(tmux_pane_id)
