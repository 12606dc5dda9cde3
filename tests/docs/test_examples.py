"""Runs each page's examples in order, with the practice agent in place of the real ones."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fm_deliver
from fm_deliver.plugin.installed import built_in_plugins
from fm_deliver.plugin.registry import Registry
from fm_deliver.testing import PracticeAgent
from tests.docs.manual import ROOT, blocks, name
from tests.support.command import EXECUTABLE
from tests.support.waiting import until

PRACTICE = [sys.executable, "-m", "fm_deliver.testing.practice"]
# These show how to install, measure and upgrade, which have tests of their own.
OTHERWISE_TESTED = {"install.md", "speed.md", "compatibility.md"}
LEAVES_THE_SCENE = re.compile(r"--host|host=|\bpip\b|\bmake\b|\bssh\b|\bdoctor\b")


def runnable(page):
    return [b for b in blocks(page, "sh", "python") if not b.note.startswith("not run: ")]


PAGES = [
    page
    for page in sorted(ROOT.glob("docs/**/*.md"))
    if page.name not in OTHERWISE_TESTED and runnable(page)
]


@pytest.fixture
def scene(agent, tmux_server, config_folder, home, monkeypatch):
    """We are in pane %0 of a private tmux, in a git repository. `agent` is in %3, as `api`."""
    others = set(Registry(built_in_plugins()).backends) - {"tmux", "pty"}
    (config_folder / "config.toml").write_text(f"plugins.disabled = {json.dumps(sorted(others))}")
    (config_folder / "harnesses/practice.toml").write_text(
        f"launch.command = {json.dumps(PRACTICE)}"
    )
    for _ in range(3):
        tmux_server.open(["cat"])
    monkeypatch.setenv("TMUX", f"{tmux_server.socket},{tmux_server.pid},0")
    monkeypatch.setenv("TMUX_PANE", "%0")
    monkeypatch.setenv("PATH", f"{Path(EXECUTABLE).parent}:{os.environ['PATH']}")
    (home / "project").mkdir()
    monkeypatch.chdir(home / "project")
    author = "-c user.name=test -c user.email=test@localhost"
    assert shell(f"git init -q && git {author} commit -q --allow-empty -m first").returncode == 0
    pane = fm_deliver.launch("practice", name="api", args=agent.argv[len(PRACTICE) :])
    assert pane.target == "tmux:%3"
    return pane


def shell(code):
    return subprocess.run(
        ["sh", "-e", "-c", code],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )


def start_in_pane_4(tmux_server, argv):
    assert tmux_server.open(argv) == "%4"
    pane = fm_deliver.attach("tmux:%4")
    until(lambda: pane.read().composer == "empty", "the second agent")
    return pane


def stage(note, agent, pane):
    match note:
        case "given: a dialog":
            agent.open_dialog()
            until(lambda: pane.read().activity == "blocked", "the dialog")
        case "given: a draft":
            agent.type("half a thought")
            until(lambda: pane.read().composer == "pending", "the draft")
        case _:
            assert note == ""


def on_practice_agent(code):
    code = code.replace('["claude"]', repr(PRACTICE))
    return re.sub(r'(launch |--as |harness=")(claude|codex)', r"\1practice", code)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_examples_run(page, scene, agent, tmux_server):
    if any("%4" in block.code for block in runnable(page)):
        start_in_pane_4(tmux_server, PRACTICE)
    names = {}
    for block in runnable(page):
        assert not LEAVES_THE_SCENE.search(block.code), f"Mark {block.place} as `not run`."
        stage(block.note, agent, scene)
        code = on_practice_agent(block.code)
        if block.language == "python":
            exec(compile(code, block.place, "exec"), names)
        else:
            done = shell(code)
            assert done.returncode == 0, f"{block.place}: {done.stdout}"


def test_the_readme_shows_what_is_printed(scene, agent, tmux_server):
    def steady(text):
        return re.sub(r"\d+ ms, id \w+", "", text.replace("(claude)", "(practice)"))

    (session,) = blocks(ROOT / "README.md", "console")
    config = Path(os.environ["XDG_CONFIG_HOME"], "fm-deliver/config.toml")
    config.write_text(f"{config.read_text()}\nsend.wait = 0.5")
    with PracticeAgent() as other:
        stage("given: a draft", other, start_in_pane_4(tmux_server, other.argv))
        for exchange in re.split(r"(?m)^\$ ", session.code)[1:]:
            command, _, shown = exchange.partition("\n")
            assert steady(shell(command).stdout) == steady(shown)
        assert (agent.messages(), other.messages()) == (["Run the tests."], [])
