"""What is read straight from /proc agrees with psutil."""

import os
import subprocess

import pexpect
import psutil
import pytest

from fm_deliver.model.capture import Process
from fm_deliver.model.session_log import RunningAgent
from fm_deliver.plugin import process_table
from fm_deliver.plugin.processes import facts_of
from fm_deliver_harnesses.logs._shared import open_files


@pytest.fixture
def process(tmp_path):
    env = {"PATH": os.environ["PATH"], "EQUALS": "a=b", "EMPTY": "", "WIDE": "日本\n語"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["cat"], cwd=tmp_path, env=env, bufsize=0, **pipes) as cat:
        cat.stdin.write(b"\n")
        cat.stdout.readline()
        yield cat


def test_the_directory_environment_and_start(process, tmp_path):
    cwd, env, since = facts_of(process.pid)
    assert (cwd, env, pytest.approx(since, abs=1)) == process_table.facts_of(process.pid)
    assert (cwd, env["EQUALS"]) == (str(tmp_path.resolve()), "a=b")


def test_a_process_that_has_gone_raises(process):
    process.communicate()
    with pytest.raises((OSError, psutil.Error)):
        facts_of(process.pid)


def test_a_terminal_is_found_that_was_not_there_at_the_last_look(monkeypatch):
    with monkeypatch.context() as before:
        before.setattr("glob.glob", lambda pattern: [])
        process_table.terminal_of(os.getpid())
    with pexpect.spawn("sh", ["-c", "tty; cat"], encoding="utf-8") as child:
        assert process_table.terminal_of(child.pid) == child.readline().strip()
    assert process_table.terminal_of(child.pid) is None


def test_open_files_are_those_with_the_ending_that_still_exist(tmp_path):
    kept, removed, other = (tmp_path.resolve() / name for name in ("a.talk", "b.talk", "c.txt"))
    agent = RunningAgent(processes=(Process(argv=(), pid=os.getpid()),), cwd="/", env={}, since=0)
    with kept.open("w"), removed.open("w"), other.open("w"):
        removed.unlink()
        assert open_files(agent, ".talk") == {kept}
    assert open_files(agent, ".talk") == set()
