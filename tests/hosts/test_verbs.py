"""Every verb through a real sshd. The host has a home and a journal of its own."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fm_deliver
from fm_deliver.places.locks import is_watched
from tests.launching.pupil import Pupil
from tests.support.command import EXECUTABLE, report, run
from tests.support.sshd import HOST
from tests.support.waiting import until

pytestmark = pytest.mark.ssh


def test_text_stays_text_and_out_of_command_lines(sshd, agent, tmux_target, tmp_path):
    sshd.profile.write_text("""echo '{"type": "answer"}'; printf 'no line end\\377'; echo hm >&2""")
    text = 'it\'s $(touch x) `y` "日本語"\n~.\nlast'
    (tmp_path / "note").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    sent = run("send", "--host", HOST, tmux_target, "--id", "one", "--file", tmp_path / "note")
    assert sent.stdout.startswith(f"delivered to {tmux_target} --host {HOST} "), sent
    assert fm_deliver.send(tmux_target, text, id="one", host=HOST).replayed
    assert agent.messages() == [text]
    logged = report("log", "--host", HOST, "--since", "1h", "--outcome", "delivered")
    assert (logged["id"], logged["host"]) == ("one", HOST)
    assert fm_deliver.log() == []
    assert len(set(sshd.commands)) == len(sshd.connections) == 1


def test_a_pane_has_the_same_verbs(sshd, agent, tmux_target):
    pane = fm_deliver.attach(tmux_target, host=HOST)
    assert (pane.target, pane.host, pane.read().composer) == (tmux_target, HOST, "empty")
    agent.reply("Forty-two.")
    assert "Forty-two." in pane.ask("How many?", dialog=5).reply
    assert pane.full_target == fm_deliver.attach(tmux_target).full_target
    kept = (sshd.folder / ".local/state/fm-deliver/requests").iterdir()
    assert not any(b"Forty-two" in path.read_bytes() for path in kept)
    agent.busy()
    assert pane.wait("busy").ok
    assert pane.interrupt().reason == "turn_ended"
    agent.open_dialog()
    assert pane.answer("No").ok
    assert (agent.interruptions(), len(agent.answers()), agent.approvals()) == (1, 1, [])


def test_a_wait_for_several_finds_each_first(sshd, agent, tmux_target):
    with pytest.raises(fm_deliver.Error, match="nobody"):
        fm_deliver.wait([tmux_target, "nobody"], any=True, host=HOST)
    assert [each.ok for each in fm_deliver.wait([tmux_target] * 2, host=HOST)] == [True]


def test_looking_and_recording(sshd, agent, tmux_server, tmux_target, tmp_path):
    sshd.profile.write_text(f"export TMUX={tmux_server.socket},{tmux_server.pid},0")
    row = report("list", "--host", HOST)
    again = ("--host", row["host"], row["target"])
    assert report("key", *again, "x")["host"] == HOST
    until(lambda: agent.keys() == ["x"], "the key")
    until(lambda: fm_deliver.attach(tmux_target).read().text == "x", "its echo")
    assert report("state", *again)["text"] == "x"
    saved = report("record", *again, tmp_path / "case")
    assert "x" in Path(saved["file"]).read_text()
    assert "x" in fm_deliver.panes(host=HOST)[0].peek()


def test_a_stored_message_is_kept_there(sshd, agent, tmux_target):
    agent.type("mine")
    stored = run("send", "--host", HOST, "--durable", "--id", "late", tmux_target, "hello")
    assert (stored.code, f"No watch is running on {HOST}" in stored.stderr) == (0, True)
    assert list(fm_deliver.stored_counts(host=HOST).values()) == [1]
    assert report("cancel", "--host", HOST, "late")["reason"] == "cancelled"
    assert agent.pastes() == []


def test_only_the_dialog_that_was_seen_is_answered(sshd, agent, tmux_target):
    there = ("--host", HOST, tmux_target)
    pane = fm_deliver.attach(tmux_target, host=HOST)
    agent.open_dialog()
    seen = pane.wait("blocked").dialog
    assert seen.subject == "touch tool-ran"
    assert run("answer", *there, "--yes", "--expect", "another").code == 4
    assert pane.answer(text="my own words").reason == "no_such_choice"
    assert report("answer", *there, "--yes", "--expect", seen.id)["host"] == HOST
    assert agent.answers() == ["Yes"]
    assert [each.reason for each in fm_deliver.log(host=HOST)] == ["answered"]
    assert not any("own words" in command for command in sshd.commands)


def test_a_queue_is_kept_and_steered_there(sshd, agent, tmux_target):
    there, state = ("--host", HOST, tmux_target), sshd.folder / ".local/state/fm-deliver"
    assert run("queue", "pause", "--json", *there).object["host"] == HOST
    try:
        assert (
            run("queue", "add", "--json", *there, "--id", "one", "first").object["outcome"]
            == "stored"
        )
        assert fm_deliver.queue_add(tmux_target, "second", id="two", host=HOST).outcome == "stored"
        assert run("queue", "move", "--host", HOST, "two", "1").code == 0
        items = fm_deliver.queue_list(tmux_target, host=HOST)
        assert [(each.text, each.position) for each in items] == [("second", 1), ("first", 2)]
        assert (items[0].waits_for, fm_deliver.queue_list(), agent.pastes()) == ("paused", [], [])
        assert fm_deliver.cancel("one", host=HOST).ok
        assert run("queue", "resume", "--json", *there).object["host"] == HOST
        until(lambda: agent.messages() == ["second"], "the task")
    finally:
        for id in ("one", "two"):
            run("cancel", "--host", HOST, id)
        until(lambda: not is_watched(state), "the end of the host's watch")


def test_launch_relaunch_and_exit(sshd, tmux_server, tmp_path):
    config = sshd.folder / ".config/fm-deliver"
    (config / "harnesses").mkdir(parents=True)
    pupil = Pupil(tmp_path, config, tmux_server)
    sshd.profile.write_text(f"export SHELL=/bin/sh TMUX={tmux_server.socket},{tmux_server.pid},0")
    launched = report("launch", "practice", "--host", HOST, "--name=api", "--cwd=~", "--message=hi")
    assert (launched["cwd"], launched["receipt"]["host"]) == (str(sshd.folder), HOST)
    assert report("relaunch", "api", "--host", HOST)["reason"] == "ready"
    assert report("exit", "api", "--host", HOST)["reason"] == "exited"
    assert (len(pupil.starts), pupil.running, pupil.messages) == (2, [], ["hi"])


def test_the_hosts_own_refusals_come_through(sshd, agent, tmux_server, tmux_target):
    with pytest.raises(fm_deliver.Error) as caught:
        fm_deliver.attach(tmux_server.target("%99"), host=HOST).read()
    assert caught.value.reason == "no_pane"
    assert fm_deliver.send(tmux_target, b"\xff", host=HOST).reason == "invalid_utf8"
    assert fm_deliver.send(tmux_target, "é" * 2**20, host=HOST).reason == "too_large"
    assert agent.pastes() == []


@pytest.mark.parametrize("name", ["-V", "me@-V", "", "two words"])
def test_a_host_name_is_never_an_option(sshd, name):
    receipt = fm_deliver.send("%1", "hello", host=name)
    assert (receipt.exit_code, receipt.reason, sshd.connections) == (1, "bad_argument", [])


@pytest.mark.parametrize("spoilt", ["known_hosts", "key.pub"])
def test_a_refused_host_key_or_login_fails_without_a_question(sshd, spoilt):
    (sshd.folder / spoilt).write_text("")
    receipt = fm_deliver.send("%1", "hello", host=HOST)
    assert (receipt.exit_code, receipt.reason, sshd.commands) == (1, "access_denied", [])


def test_a_host_without_a_fitting_program_says_how_to_install_it(sshd, configure):
    sshd.installed.unlink()
    missing = fm_deliver.send("%1", "hello", host=HOST)
    configure(r"""command = '''printf '\036fm-deliver {"type":"greeting","version":2}\n'; : '''""")
    newer = fm_deliver.send("%1", "hello", host=HOST)
    assert "not compatible" in newer.detail
    for receipt in (missing, newer):
        assert (receipt.exit_code, receipt.reason) == (1, "host_not_set_up")
        assert "pipx install" in receipt.detail
    configure(f'command = "{EXECUTABLE}"')
    assert fm_deliver.log(host=HOST) == []


def test_the_users_own_shared_connection_is_used(sshd):
    with (sshd.folder / "client_config").open("a") as config:
        config.write(f"ControlMaster auto\nControlPersist 60\nControlPath {sshd.folder}/own\n")
    subprocess.run([shutil.which("ssh"), HOST, "true"], check=True, timeout=60)
    assert (fm_deliver.log(host=HOST), len(sshd.connections)) == ([], 1)


def test_a_jump_host_is_used_and_shared(sshd):
    config = sshd.folder / "client_config"
    direct = config.read_text()
    config.write_text(direct + direct.replace(f"Host {HOST}", f"Host far\nProxyJump {HOST}"))
    assert fm_deliver.log(host="far") == fm_deliver.log(host="far") == []
    assert len(sshd.connections) == 2


def test_each_kind_of_send_loads_only_its_own_part(sshd, tmux_target):
    def loaded(*options):
        argv = [sys.executable, "-Ximporttime", EXECUTABLE, "send", *options, tmux_target, "hello"]
        return subprocess.run(argv, capture_output=True, text=True, check=True).stderr

    assert "api.hosts" not in loaded()
    far = loaded("--host", HOST)
    assert [part for part in ("sqlite3", "plugin.registry", ".delivery.") if part in far] == []
