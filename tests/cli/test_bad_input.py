"""Bad input gets one clear line, its exit code and valid JSON, and nothing is typed."""

import os
import shlex
import signal
from pathlib import Path

import pytest

from tests.support.command import report, run
from tests.support.waiting import until

SECRET = "hunter2"
OUTCOMES = {1: "failed", 4: "deferred"}


def assert_refused(command, *args, reason, says, code=1, **options):
    plain = run(command, *args, **options)
    assert (plain.code, plain.stdout) == (code, ""), plain
    (line,) = plain.stderr.splitlines()
    assert says in line
    failure = report(command, *args, code=code, **options)
    assert (failure["outcome"], failure["reason"]) == (OUTCOMES[code], reason)
    assert SECRET not in f"{line}{failure}"
    if command == "send":
        assert "Nothing was sent" in line
        assert failure.keys() >= {"id", "target", "harness", "elapsed_ms"}


MESSAGES = {
    "empty": (b"", "blank_message", "blank"),
    "white space": (b" \r\n\t\n", "blank_message", "blank"),
    "a byte-order mark alone": (b"\xef\xbb\xbf\n", "blank_message", "blank"),
    "Latin-1": (b"hunter2 caf\xe9", "invalid_utf8", "byte 12"),
    "UTF-16": ("hunter2".encode("utf-16"), "invalid_utf8", "UTF-8"),
    "NUL": (b"hunter2\n\x00", "control_character", "line 2, column 1"),
    "C-c": (b"hunter2\x03", "control_character", "U+0003"),
    "paste terminator": (b"hunter2\x1b[201~\rls\r", "control_character", "line 1, column 8"),
    "8-bit paste terminator": ("hunter2\x9b201~".encode(), "control_character", "U+009B"),
    "over 1 MB": (b"hunter2 " * 131_072 + b"x", "too_large", "1,048,576"),
}


@pytest.mark.parametrize(("data", "reason", "says"), MESSAGES.values(), ids=MESSAGES)
def test_a_bad_message_on_stdin(tmux_target, typed, data, reason, says):
    assert_refused("send", tmux_target, "-", stdin=data, reason=reason, says=says)
    assert typed() == []


@pytest.mark.parametrize("name", ["white space", "Latin-1", "paste terminator"])
def test_a_bad_message_in_an_argument(tmux_target, typed, name):
    data, reason, says = MESSAGES[name]
    assert_refused("send", tmux_target, data, reason=reason, says=says)
    assert typed() == []


@pytest.mark.parametrize(
    ("path", "reason", "says"),
    [
        ("missing.txt", "bad_file", "missing.txt"),
        ("two\nlines.txt", "bad_file", "lines.txt"),
        (".", "bad_file", "directory"),
        ("/dev/zero", "too_large", "1,048,576"),
    ],
)
def test_a_bad_file(tmux_target, typed, tmp_path, path, reason, says):
    assert_refused("send", tmux_target, "--file", tmp_path / path, reason=reason, says=says)
    assert typed() == []


@pytest.mark.parametrize(
    "words", [["send", SECRET], ["state"], ["peek"], ["key", "Enter"]], ids=lambda words: words[0]
)
def test_a_missing_pane(tmux_server, typed, words):
    command, *rest = words
    assert_refused(command, tmux_server.target("%99"), *rest, reason="no_pane", says="%99")
    assert typed() == []


def test_an_ambiguous_pane(tmux_server, tmux_pane_id, typed):
    tmux_server.run("rename-session", "-t", tmux_pane_id, "work")
    tmux_server.run("split-window", "-d", "-t", tmux_pane_id, "cat")
    target = tmux_server.target("work:0")
    assert_refused("send", target, SECRET, reason="ambiguous_target", says=tmux_pane_id)
    assert typed() == []


@pytest.mark.parametrize("target", ["", "tmux:", "tmux@:%0", "a\nb", b"caf\xe9"])
def test_a_malformed_target(target):
    assert_refused("send", target, SECRET, reason="bad_target", says="ADDRESS")


@pytest.mark.tmux
def test_no_tmux_server():
    assert_refused("send", "tmux:%0", SECRET, reason="no_server", says="No tmux server")


def test_no_tmux(tmux_target, typed, tmp_path):
    env = {"PATH": str(tmp_path)}
    assert_refused("send", tmux_target, SECRET, env=env, reason="backend_missing", says="tmux")
    assert typed() == []


def test_a_stopped_server(tmux_server, tmux_target, typed):
    os.kill(tmux_server.pid, signal.SIGSTOP)
    try:
        assert_refused(
            "send", tmux_target, SECRET, "--wait=0", code=4, reason="backend_timeout", says="tmux"
        )
    finally:
        os.kill(tmux_server.pid, signal.SIGCONT)
    assert typed() == []


@pytest.mark.parametrize("options", [[], ["--harness", "practice"]], ids=["unnamed", "named"])
def test_a_shell_as_the_target(tmux_server, shell_pane_id, options, tmp_path):
    target, drawn = tmux_server.target(shell_pane_id), tmp_path / "drawn"
    drawn.touch()
    tmux_server.run("pipe-pane", "-t", shell_pane_id, f"cat > {shlex.quote(str(drawn))}")
    assert_refused("send", target, SECRET, *options, reason="agent_gone", says="shell")
    tmux_server.run("send-keys", "-t", shell_pane_id, "#")
    until(lambda: "#" in drawn.read_text(), "the marker key")
    assert drawn.read_text() == "#"  # The screen would not show text that was erased again.


FILES = {
    "config that is not TOML": ("config.toml", b"[send\n", "line 1"),
    "config that is not UTF-8": ("config.toml", "[send]".encode("utf-16"), "utf-8"),
    "config with a misspelt key": ("config.toml", b"[send]\nwiat = 3\n", "wiat"),
    "config with a bad value": ("config.toml", b"[send]\nwait = -1\n", "send.wait"),
    "override that is not TOML": ("harnesses/practice.toml", b"submit = = 1\n", "line 1"),
    "override with a misspelt key": ("harnesses/practice.toml", b"[submit]\nkye = 1\n", "kye"),
    "override with a bad pattern": ("harnesses/practice.toml", b"proof.sent = '('", "proof.sent"),
    "override with a bad key name": ("harnesses/practice.toml", b"submit.key = 'Entr'", "Entr"),
}


@pytest.mark.parametrize(("name", "data", "says"), FILES.values(), ids=FILES)
def test_a_malformed_config_or_override(tmux_target, typed, config_folder, name, data, says):
    (config_folder / name).write_bytes(data)
    assert_refused("send", tmux_target, SECRET, reason="bad_config", says=says)
    assert name in report("state", tmux_target, code=1)["detail"]
    assert typed() == []


# Mode bits would not stop root.
@pytest.mark.parametrize("obstacle", ["fm-deliver", "fm-deliver/journal.sqlite3"])
def test_a_file_in_the_way_of_the_journal(tmux_target, typed, obstacle):
    path = Path(os.environ["XDG_STATE_HOME"], obstacle)
    path.parent.mkdir(exist_ok=True)
    path.write_text("This is neither a folder nor a database.\n" * 20)
    assert_refused("send", tmux_target, SECRET, reason="journal_unusable", says=str(path))
    assert typed() == []


def test_a_state_folder_that_cannot_be_made(tmux_target, typed):
    env = {"XDG_STATE_HOME": f"{os.devnull}/state"}
    assert_refused("send", tmux_target, SECRET, env=env, reason="journal_unusable", says=os.devnull)
    assert typed() == []


def test_an_unknown_harness(tmux_target, typed):
    options = ("--harness", "practise")
    assert_refused("send", tmux_target, SECRET, *options, reason="unknown_harness", says="practice")
    assert typed() == []


def test_one_bad_key_stops_them_all(tmux_target, typed):
    assert_refused("key", tmux_target, "a", "Entr", reason="bad_key", says="Entr")
    assert typed() == []


def test_an_unknown_id():
    assert_refused("resolve", "no-such-id", reason="unknown_id", says="no-such-id")


def test_a_missing_capture(tmp_path):
    assert_refused("classify", tmp_path / "missing.ansi", reason="bad_file", says="missing.ansi")


@pytest.mark.parametrize("option", ["--wait=-1", "--wait=nan", "--timeout=0", "--timeout=inf"])
def test_a_time_that_cannot_be_used(tmux_target, typed, option):
    assert_refused("send", tmux_target, SECRET, option, reason="bad_argument", says=option[2:6])
    assert typed() == []


@pytest.mark.parametrize("option", ["--wiat=3", "--wait=soon", "--when-busy=maybe"])
def test_wrong_syntax_is_exit_2(tmux_target, typed, option):
    plain = run("send", tmux_target, SECRET, option)
    assert (plain.code, plain.stdout) == (2, "")
    assert option.partition("=")[0] in plain.stderr
    assert report("send", tmux_target, SECRET, option, code=2)["outcome"] == "failed"
    assert typed() == []
