import os
import subprocess
import sys
import tempfile

import pytest

import fm_deliver
from fm_deliver.crew.tasks import address_key, find_task, recorded_form
from fm_deliver.places.find import locate
from fm_deliver.places.setup import Setup
from tests.multiplexers import herdr_stand_in, orca
from tests.support.command import report, run
from tests.support.sshd import HOST, Sshd
from tests.support.waiting import until


@pytest.fixture
def task(write_task, tmux_server, tmux_pane_id, monkeypatch):
    """The record of `t1`, whose agent is the practice agent."""
    monkeypatch.setenv("TMUX", f"{tmux_server.socket},{tmux_server.pid},0")
    tmux_server.run("rename-session", "-t", tmux_pane_id, "crew")
    tmux_server.run("rename-window", "-t", tmux_pane_id, "fm-t1")
    return write_task("t1", harness="practice", spawn_gen="1")


def test_a_task_is_a_target_and_a_name_in_list(task, agent):
    assert report("send", "t1", "one")["outcome"] == "delivered"
    assert fm_deliver.attach("fm-t1").send("two").ok
    assert agent.messages() == ["one", "two"]
    assert report("list")["name"] == "t1"
    assert len(fm_deliver.log(target="t1")) == 2


def test_the_record_decides_backend_and_harness(task, write_task, agent):
    assert fm_deliver.send("t1", "hello", harness="codex").reason == "bad_argument"
    write_task("t1", harness="codex")
    assert not fm_deliver.send("t1", "hello", wait=0).ok
    write_task("t1", backend="zellij")
    assert fm_deliver.send("t1", "hello").outcome == "failed"
    assert agent.pastes() == []


@pytest.mark.parametrize("change", ["retired", "relaunched", "moved"])
def test_a_task_that_changed_since_it_was_chosen_gets_nothing(task, agent, change):
    pane, text = fm_deliver.attach("t1"), task.read_text()
    task.unlink()
    if change == "relaunched":
        task.write_text(text.replace("spawn_gen=1", "spawn_gen=2"))
    elif change == "moved":
        task.write_text(f"{text}remote_host=far\nremote_target=crew:fm-t1\n")
    receipt = pane.send("hello")
    assert (receipt.outcome, receipt.reason) == ("failed", "pane_replaced")
    with pytest.raises(fm_deliver.InputError, match=change):
        pane.key("Enter")
    assert (agent.pastes(), agent.keys()) == ([], [])


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("note=a\0b", "NUL"),
        ("window=crew:fm-t1", "`window` twice"),
        ("harness=codex", "`harness` twice"),
        ("endpoint_task_id=t2", "belongs to"),
        ("backend=screen", "unknown backend"),
    ],
)
def test_a_record_in_doubt_is_refused(task, agent, line, fault):
    task.write_text(f"{task.read_text()}{line}\n")
    receipt = fm_deliver.send("fm-t1", "hello")
    assert (receipt.outcome, receipt.reason) == ("failed", "bad_file")
    assert fault in receipt.detail
    assert agent.pastes() == []


def test_an_id_reaches_no_file_outside_the_state_folder(home, task, agent):
    (home.state / "sub").mkdir()
    for place in (home.root, home.state / "sub"):
        (place / "t2.meta").write_text(task.read_text())
    for word in ("../t2", "fm-../t2", "sub/t2", str(home.root / "t2"), ".."):
        assert fm_deliver.send(word, "hello").outcome == "failed"
        with pytest.raises(fm_deliver.InputError):
            home.path(word, ".status")
    assert agent.pastes() == []


@pytest.mark.parametrize(
    ("record", "target", "harness"),
    [
        ("window=s:fm-t1\nharness=grok-2", "tmux:s:fm-t1", "grok"),
        ("\ufeffwindow=s:fm-t1\r\n\r\nharness=pi-signed\r\n", "tmux:s:fm-t1", "pi"),
        ("backend=herdr\nwindow=s:w1:p2\nharness=pilot", "herdr@s:w1:p2", "pilot"),
        ("backend=zellij\nwindow=s:4", "zellij:s:4", None),
        ("backend=cmux\nwindow=AA:BB", "cmux:BB", None),
        ("backend=orca\nwindow=fm-t1\nterminal=term_1", "orca:term_1", None),
    ],
)
def test_firstmates_words_become_ours(home, record, target, harness):
    home.path("t1", ".meta").write_bytes(record.encode())
    task = find_task(home, "t1")
    assert (task.target, task.harness) == (target, harness)


@pytest.mark.parametrize("stand_in", [herdr_stand_in, orca], ids=["herdr", "orca"])
def test_the_address_that_we_record_leads_back_to_the_pane(stand_in, write_task, agent):
    with (
        tempfile.TemporaryDirectory() as folder,
        stand_in.serve(folder, dict(os.environ)) as running,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in running.env.items():
            patch.setenv(name, value)
        setup, name = Setup(), running.backend
        backend = setup.registry.backend(name, running.server)
        endpoint = locate(setup, running.target(backend.open(agent.argv, cwd=folder)))
        place = {address_key(name): recorded_form(name, endpoint, "fm-t1")}
        write_task("t1", backend=name, fm_deliver_server=backend.server, **place)
        until(lambda: fm_deliver.attach("t1").read().composer == "empty", "the composer")
        assert fm_deliver.send("t1", "hello").ok
    assert agent.messages() == ["hello"]


@pytest.mark.ssh
def test_a_remote_task_is_reached_on_its_host(
    write_task, agent, tmux_server, tmux_pane_id, monkeypatch
):
    with Sshd(env={"TMUX": f"{tmux_server.socket},{tmux_server.pid},0"}) as sshd:
        for name, value in sshd.client_env.items():
            monkeypatch.setenv(name, value)
        record = write_task("t1", window="remote:t1", remote_host=HOST, remote_target=tmux_pane_id)
        assert report("send", "t1", "hello")["host"] == HOST
        pane = fm_deliver.attach("t1")
        assert [receipt.host for receipt in fm_deliver.log(target="t1")] == [HOST]
        assert report("state", "t1")["host"] == HOST
        assert run("when", "t1", "--is", "idle", "--", "true").code == 0
        record.unlink()
        assert pane.send("late").reason == pane.exit().reason == "pane_replaced"
    assert agent.messages() == ["hello"]


def test_without_a_home_only_the_entry_module_is_imported(task, tmux_target, monkeypatch):
    monkeypatch.delenv("FM_HOME")
    assert run("state", "t1").code == 1
    program = f"""if True:
        import sys, fm_deliver
        assert fm_deliver.send({tmux_target!r}, "hello").ok
        assert not fm_deliver.send("t1", "hello").ok
        fm_deliver.overview(), fm_deliver.watch(once=True)
        print(*sorted(name for name in sys.modules if name.startswith("fm_deliver.crew")))
    """
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=120)
    assert loaded.split() == ["fm_deliver.crew", "fm_deliver.crew.entry"]
