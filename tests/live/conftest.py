"""Starting an agent is what costs, so the cases of one agent share a few sessions.

A case that fails takes its session with it, and the next case gets a new one.
"""

from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.live.lab import AGENTS, SYSTEM_TMUX, Lab
from tests.live.lab.isolation import require_isolation
from tests.live.staging import wait_idle

HERE = Path(__file__).parent
FAILED = pytest.StashKey[bool]()
SETUPS = {
    "usual": {},
    "cramped": {
        "size": (40, 15),
        "theme": "light",
        "env": {"LC_ALL": "C"},
        "tmux_binary": SYSTEM_TMUX,
    },
}
# The fixtures below, in the order in which their cases run.
SESSION_FIXTURES = ("fresh_lab", "lab", "last_lab", "cramped_lab", "last_cramped_lab")


def pytest_generate_tests(metafunc):
    named = any("name" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    if "name" in metafunc.fixturenames and not named:
        metafunc.parametrize("name", AGENTS)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    sharing = {}
    for item in items:
        if not item.path.is_relative_to(HERE):
            continue
        item.add_marker(pytest.mark.live)
        for rank, fixture in enumerate(SESSION_FIXTURES):
            if fixture in item.fixturenames:
                name = item.callspec.params["name"]
                item.add_marker(pytest.mark.xdist_group(name))
                sharing[item] = (name, rank)
    items.sort(key=lambda item: sharing.get(item, ("", 0)))


def pytest_runtest_setup():
    require_isolation()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        item.stash[FAILED] = True
    return report


class Sessions:
    """Keeps the one session that is in use."""

    def __init__(self):
        self._stack = ExitStack()
        self._key = self._lab = None

    def lend(self, item, name, setup, *, last=False):
        if self._key != (name, setup):
            self.close()
            self._lab = self._stack.enter_context(Lab(name, **SETUPS[setup]))
            self._key = (name, setup)
        yield self._lab
        self._key = None
        if item.stash.get(FAILED, False):
            print(self._lab.screen())
        elif not last:
            wait_idle(self._lab)
            self._key = (name, setup)

    def close(self):
        self._key = None
        self._stack.close()


@pytest.fixture(scope="session")
def sessions():
    kept = Sessions()
    yield kept
    kept.close()


@pytest.fixture
def fresh_lab(request, sessions, name):
    """An agent that has only just drawn its first composer."""
    sessions.close()
    yield from sessions.lend(request.node, name, "usual")


@pytest.fixture
def lab(request, sessions, name):
    """An idle agent with an empty composer. Leave it so."""
    yield from sessions.lend(request.node, name, "usual")


@pytest.fixture
def last_lab(request, sessions, name):
    """As `lab`, for a case that leaves the session unusable."""
    yield from sessions.lend(request.node, name, "usual", last=True)


@pytest.fixture
def cramped_lab(request, sessions, name):
    """As `lab`, in a 40x15 pane of the system's tmux, with a light theme and LC_ALL=C."""
    yield from sessions.lend(request.node, name, "cramped")


@pytest.fixture
def last_cramped_lab(request, sessions, name):
    yield from sessions.lend(request.node, name, "cramped", last=True)


@pytest.fixture
def report(record_property):
    """Adds a line of counts or times to the run's summary."""
    return lambda line: record_property("figures", line)


def pytest_terminal_summary(terminalreporter):
    for passed in terminalreporter.stats.get("passed", []):
        for key, line in passed.user_properties:
            if key == "figures":
                terminalreporter.line(line)
