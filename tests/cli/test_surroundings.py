"""Odd standard streams and broken set-ups must not cut a message short or falsify an exit code."""

import fcntl
import os
import subprocess
import termios

import psutil
import pytest

import fm_deliver
from fm_deliver.api.pane import served_send
from fm_deliver.model.request import request_for
from fm_deliver.places.setup import Setup
from fm_deliver.sending.send import earlier
from tests.support.command import EXECUTABLE, Result, report
from tests.support.waiting import until


def redirected(redirection, *args):
    argv = ["sh", "-c", f'exec "$@" {redirection}', "sh", EXECUTABLE, *args]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr, done.stderr
    return Result(done.returncode, done.stdout, done.stderr)


def messages(agent):
    return [event.text for event in agent.events("message")]


def test_a_pause_on_non_blocking_stdin_is_not_its_end(agent, tmux_target):
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.write(writer, b"Delete everything")
    with subprocess.Popen([EXECUTABLE, "send", tmux_target, "-"], stdin=reader) as sender:
        try:
            until(lambda: not any(fcntl.ioctl(reader, termios.FIONREAD, bytes(4))), "the read")
            until(lambda: psutil.Process(sender.pid).status() != "running", "its wait for more")
            os.write(writer, b" in build.")
        finally:
            os.close(writer)
            os.close(reader)
    assert (sender.returncode, messages(agent)) == (0, ["Delete everything in build."])


def test_a_receipt_that_cannot_be_printed_keeps_its_exit_code(agent, tmux_target):
    result = redirected("1</dev/null", "send", tmux_target, "Hello.")
    assert (result.code, messages(agent)) == (0, ["Hello."])
    assert "delivered" in result.stderr
    assert redirected("1</dev/null", "log", "--json").code == 1
    assert redirected(">&-", "log").code == 0


@pytest.mark.parametrize("stderr", ["2>&-", "2</dev/null"])
def test_unreadable_stdin_with_no_stderr_gives_json_alone(stderr):
    result = redirected(f"0>/dev/null {stderr}", "send", "--json", "%0", "-")
    assert (result.code, result.object["reason"]) == (1, "bad_file")


def test_what_cannot_be_checked_stays_unconfirmed(agent, tmux_server, tmux_target, config_folder):
    agent.swallow_submit()
    report("send", tmux_target, "Hello.", "--id=a", "--timeout=1", code=3)
    report("resolve", "a", "--wait=-1", code=3)
    report("send", tmux_server.target("renamed"), "Hello.", "--id=a", code=3)
    (config_folder / "config.toml").write_text('plugins.disabled = ["tmux"]')
    report("resolve", "a", code=3)


def test_an_interrupted_send_cannot_borrow_the_success_of_another(tmux_target):
    assert fm_deliver.send(tmux_target, "One.", id="a").ok
    assert earlier(Setup(), tmux_target, request_for("One.", "a")).receipt.ok
    assert earlier(Setup(), tmux_target, request_for("Two.", "a")) is None
    assert earlier(Setup(), "tmux:%99", request_for("One.", "a")) is None


def test_a_capture_in_utf_16_is_named_as_such(tmp_path):
    (tmp_path / "screen.txt").write_text("❯ ", encoding="utf-16")
    assert "UTF-16" in report("classify", tmp_path / "screen.txt", code=1)["detail"]


def test_spawn_takes_paths(tmp_path):
    (tmp_path / "note").write_text("from a path")
    with fm_deliver.spawn(["tail", "-f", tmp_path / "note"]) as pane:
        until(lambda: "from a path" in pane.peek(), "the file's text")


def test_a_bad_limit_does_not_deny_what_its_id_has_done(tmux_target):
    assert fm_deliver.send(tmux_target, "One.", id="a").ok
    assert fm_deliver.send(tmux_target, "One.", id="a", timeout=-1).replayed


def test_an_option_from_a_later_version_is_refused(agent, tmux_target):
    receipt = served_send(target=tmux_target, text="One.", id="a", added_later=1)
    assert (receipt.outcome, receipt.reason, agent.pastes()) == ("failed", "host_not_set_up", [])
