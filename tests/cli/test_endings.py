"""However a command ends, it says whether it typed, and its exit code is true."""

import os
import signal
import subprocess
import sys

import pytest

import fm_deliver
from tests.cli.test_surroundings import redirected
from tests.launching.pupil import Pupil
from tests.support.command import EXECUTABLE, Result, report, run
from tests.support.waiting import until

CTRL_C_AT_IMPORT = """\
import signal, sys
class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            {how}
class Finalised:
    def __del__(self): signal.raise_signal(signal.SIGINT)
class Named:
    def __set_name__(self, *_): signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
from {entry} import main
main()
"""
PLAINLY = "signal.raise_signal(signal.SIGINT)"


@pytest.mark.parametrize(
    ("entry", "module", "how"),
    [
        ("fm_deliver.__main__", "fm_deliver.cli", PLAINLY),
        ("fm_deliver.cli", "fm_deliver.cli.ctrl_c", PLAINLY),
        ("fm_deliver.cli", "fm_deliver.remote", PLAINLY),
        ("fm_deliver.cli", "click", PLAINLY),
        ("fm_deliver.cli", "click", "Finalised()"),
        ("fm_deliver.cli", "click", "type('Made', (), dict(field=Named()))"),
        ("fm_deliver.cli", "fm_deliver.cli.screens", PLAINLY),
        ("fm_deliver.cli.fm_send", "click", PLAINLY),
    ],
)
def test_ctrl_c_while_loading(entry, module, how):
    code = CTRL_C_AT_IMPORT.format(entry=entry, module=module, how=how)
    argv = [sys.executable, "-c", code, "state", "%0"]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.strip()) == (-signal.SIGINT, "")


def interrupted_after_a_write(agent, *argv):
    agent.swallow_submit()
    with subprocess.Popen(
        argv,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        until(lambda: agent.events("key", "paste"), "the first write")
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=120)
    return Result(process.returncode, stdout, stderr)


def test_ctrl_c_after_a_verb_has_typed_is_unconfirmed(agent, tmux_target):
    argv = [EXECUTABLE, "exit", "--json", "--timeout=100", tmux_target]
    ended = interrupted_after_a_write(agent, *argv)
    assert (ended.code, ended.object["reason"]) == (3, "interrupted")
    assert "may have been pressed" in ended.stderr


@pytest.mark.parametrize("words", ["key Enter", "answer Yes", "interrupt", "exit", "relaunch"])
def test_a_verb_that_finds_no_pane_says_that_it_typed_nothing(words):
    command, *rest = words.split()
    assert report(command, "", *rest, code=1)["detail"].count("Nothing was") == 1


def test_a_report_that_cannot_be_printed_undoes_nothing(agent, tmux_target):
    assert redirected("1</dev/null", "key", "--json", tmux_target, "a").code == 0
    until(lambda: fm_deliver.attach(tmux_target).read().text == "a", "the draft")
    assert fm_deliver.send(tmux_target, "Later.", id="a", durable=True).outcome == "stored"
    assert redirected("1</dev/null", "cancel", "a").code == 0


def test_a_launch_whose_target_cannot_be_printed_is_no_failure(
    tmp_path, config_folder, tmux_server, inside, monkeypatch
):
    Pupil(tmp_path, config_folder, tmux_server)
    for name, value in (inside | {"SHELL": "/bin/sh"}).items():
        monkeypatch.setenv(name, value)
    result = redirected("1</dev/null", "launch", "practice")
    assert result.code == 0
    assert "The pane is tmux" in result.stderr


def test_help_that_cannot_be_printed():
    result = redirected("1</dev/null", "send", "--help")
    assert result.code == 1
    assert "stdout" in result.stderr


def test_nothing_else_loads_before_ctrl_c_is_quiet():
    code = """import sys
sys.addaudithook(lambda event, args: event == "import" and print(args[0]))
import fm_deliver.cli"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert done.stdout.split()[:3] == ["fm_deliver.cli", "fm_deliver", "fm_deliver.cli.ctrl_c"]


def test_help_into_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        argv = [EXECUTABLE, "send", "--help"]
        done = subprocess.run(argv, stdout=pipe, stderr=subprocess.PIPE, timeout=120)
    assert done.stderr == b""


def test_a_number_out_of_range_is_not_wrong_syntax():
    assert report("log", "--limit=-1", code=1)["reason"] == "bad_argument"


def test_an_empty_path_is_not_called_a_directory():
    assert "Can't read ''" in run("send", "%0", "--file=").stderr


def test_a_name_that_is_not_utf_8():
    assert "can't be a name" in report("launch", "practice", "--name", b"caf\xe9", code=1)["detail"]


def test_a_firstmate_home_whose_path_is_too_long():
    assert "FM_HOME" in report("decisions", env={"FM_HOME": "/" + "x" * 5000}, code=1)["detail"]


def test_a_deleted_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.rmdir(tmp_path)
    assert "current directory" in report("launch", "practice", code=1)["detail"]
    relative = {"FM_HOME": "crew"}
    assert "current directory" in report("send", "t1", "Hi.", env=relative, code=1)["detail"]
    with pytest.raises(fm_deliver.InputError, match="current directory"):
        fm_deliver.spawn(["cat"])


def test_watch_where_the_socket_path_is_not_utf_8(home):
    socket = os.fsdecode(bytes(home) + b"/caf\xe9")
    assert run("watch", "--once", env={"TMUX": f"{socket},1,0"}).code == 0


def test_files_nested_without_end(tmp_path, config_folder):
    (tmp_path / "screen.txt").write_text("❯ ")
    (tmp_path / "screen.json").write_text('{"a":' + "[" * 100_000)
    assert "screen.json" in report("classify", tmp_path / "screen.txt", code=1)["detail"]
    (config_folder / "config.toml").write_text("a = " + "[" * 5000)
    assert report("state", "%0", code=1)["reason"] == "bad_config"


def test_a_capture_with_cr_line_ends_is_named_as_such(tmp_path):
    (tmp_path / "screen.txt").write_bytes(b"one\rtwo\r")
    assert "old Mac line endings" in report("classify", tmp_path / "screen.txt", code=1)["detail"]


def test_text_is_utf_8_in_an_ascii_locale(agent, tmux_target):
    env = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    report("send", tmux_target, "Un café.", env=env)
    assert [event.text for event in agent.events("message")] == ["Un café."]
    assert "Un café." in run("peek", tmux_target, env=env).stdout
