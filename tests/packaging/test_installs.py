"""Each way of installing gives a working product, far from the checkout."""

import configparser
import json
import os
import subprocess
import sys
import tomllib
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest

from tests.support import live_view
from tests.support.needs import ROOT
from tests.support.waiting import until

pytestmark = pytest.mark.packages

SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
VERSION = SETTINGS["project"]["version"]
FOLDERS = [
    Path(folder) for folder in SETTINGS["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
]
INFO = f"fm_deliver-{VERSION}.dist-info"
UV = Path(sys.executable).with_name("uv")
# Taken before a test gets a home of its own: installers need the user's index and cache.
USERS_ENVIRONMENT = dict(os.environ)


def output_of(*argv, cwd, env=None):
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """uv builds the wheel from the sdist. The git URL gives the last commit."""
    folder = tmp_path_factory.mktemp("dist")
    output_of(
        UV,
        "build",
        "--python",
        sys.executable,
        "-o",
        folder,
        ROOT,
        cwd=folder,
        env=USERS_ENVIRONMENT,
    )
    (wheel,), (sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{ROOT.as_uri()}"}


def install(installer, folder, *arguments):
    output_of(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    python = folder / "venv/bin/python"
    command = {
        "pip": (sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"),
        "uv": (UV, "pip", "install", "--python", python),
    }[installer]
    output_of(*command, *arguments, cwd=folder, env=USERS_ENVIRONMENT)
    return python.parent


def check_it_works(programs, tmux_server):
    def run(program, *arguments):
        return output_of(programs / program, *arguments, cwd=programs)

    def objects(*arguments):
        return [json.loads(line) for line in run("fm-deliver", *arguments, "--json").splitlines()]

    where = run("python", "-c", "import fm_deliver; print(fm_deliver.__file__)")
    assert Path(where).is_relative_to(programs.parent)
    assert run("fm-deliver", "--version") == f"fm-deliver {VERSION}\n"
    assert "Usage: fm-send" in run("fm-send", "--help")
    assert {plugin["kind"] for plugin in objects("plugins")} == {"backend", "harness"}
    assert [scene["ok"] for scene in objects("demo")] == [True] * 3

    record = programs.parent / "events.jsonl"
    pane = tmux_server.open(
        [programs / "python", "-m", "fm_deliver.testing.practice", "--events", record]
    )
    until(lambda: "/help" in tmux_server.run("capture-pane", "-p", "-t", pane), "the composer")
    (receipt,) = objects("send", tmux_server.target(pane), "Grüße from a package.")
    assert receipt["outcome"] == "delivered"

    tasks = ["First task.", "Second task."]
    for task in tasks:
        run("fm-deliver", "queue", "add", tmux_server.target(pane), task)
    until(lambda: not objects("queue", "list"), "the background watch to empty the queue", 60)
    events = map(json.loads, record.read_text().split("\n")[:-1])
    messages = [event["text"] for event in events if event["event"] == "message"]
    assert messages == ["Grüße from a package.", *tasks]

    argv = live_view.command(programs / "fm-deliver")
    view = live_view.LiveView(tmux_server, tmux_server.open(argv, cwd=programs))
    view.shows(pane, "idle", "q quit")
    view.press("q")
    view.shows("exit 0, modes kept")


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_it_installs_only_its_own_names_and_delivers(
    source, installer, sources, tmp_path, tmux_server
):
    programs = install(installer, tmp_path, sources[source])
    (record,) = programs.parent.glob(f"lib/*/site-packages/{INFO}/RECORD")
    paths = [line.partition(",")[0] for line in record.read_text().splitlines()]
    assert {path.removeprefix("../../../bin/").partition("/")[0] for path in paths} == {
        *(folder.name for folder in FOLDERS),
        *(INFO, "fm-deliver", "fm-send"),
    }
    check_it_works(programs, tmux_server)


def test_it_delivers_with_the_oldest_dependencies_that_it_allows(sources, tmp_path, tmux_server):
    oldest = ("--resolution", "lowest-direct", "-r", ROOT / "pyproject.toml")
    check_it_works(install("uv", tmp_path, *oldest, sources["wheel"]), tmux_server)


def test_the_wheel_holds_every_source_file_and_its_licence(sources):
    with zipfile.ZipFile(sources["wheel"]) as wheel:
        held = set(wheel.namelist())
        metadata = message_from_bytes(wheel.read(f"{INFO}/METADATA"))
        entry_points = configparser.ConfigParser()
        entry_points.read_string(wheel.read(f"{INFO}/entry_points.txt").decode())
    for folder in FOLDERS:
        assert folder.name.startswith("fm_deliver")
        assert f"{folder.name}/py.typed" in held
        files = output_of("git", "ls-files", folder.name, cwd=ROOT / folder.parent).splitlines()
        assert {file for file in files if (ROOT / folder.parent / file).exists()} <= held
    plugins = {module.partition(".")[0] for module in entry_points["fm_deliver"].values()}
    assert plugins == {folder.name for folder in FOLDERS}
    assert metadata["License-Expression"] == "MIT"
    assert f"{INFO}/licenses/LICENSE" in held
