"""A task on another host, as firstmate records one."""

import pytest

import fm_deliver
from fm_deliver.crew import send
from fm_deliver.crew.records import read_fields
from tests.crew.test_secondmates import DELIVERY, MARKER, pending
from tests.crew.test_sending import BELL, fm_send
from tests.launching.pupil import Pupil
from tests.support.command import report, run
from tests.support.sshd import HOST, Sshd
from tests.support.waiting import until

pytestmark = pytest.mark.ssh


@pytest.fixture
def place_far(write_task, tmux_server, config_folder, tmp_path, monkeypatch):
    env = {
        "TMUX": f"{tmux_server.socket},{tmux_server.pid},0",
        "XDG_CONFIG_HOME": str(config_folder.parent),
    }
    (tmp_path / "far/state/parent-route").mkdir(parents=True)
    far = {"remote_host": HOST, "remote_root": tmp_path / "code", "home": tmp_path / "far"}
    with Sshd(env) as sshd:
        for name, value in sshd.client_env.items():
            monkeypatch.setenv(name, value)
        yield lambda pane, **more: write_task(
            "t1", window="remote:t1", remote_target=pane, **far, **more
        )


def test_text_commands_and_keys_reach_it(place_far, tmux_pane_id, agent, tmp_path):
    place_far(tmux_pane_id)
    assert fm_send("t1", "--key", "Escape").returncode == 0
    until(agent.keys, "the key")
    fm_send("t1", "/help")
    assert agent.pastes()[0].strip() == "/help"
    id = send("t1", "hi", inbox=True, wait=30).id
    assert list(tmp_path.rglob("*.msg")) == [tmp_path / "far/state/parent-route/t1.inbox/001.msg"]
    assert agent.messages() == [BELL]
    assert f"001.msg in {HOST}:" in fm_deliver.resolve(id).detail

    agent.open_dialog()
    until(lambda: fm_deliver.attach("t1").read().dialog, "the dialog")
    assert f"No watch is running on {HOST}" in run("send", "--durable", "t1", "later").stderr


def test_a_secondmate_there_owes_its_replies_here(home, place_far, tmux_pane_id, agent, tmp_path):
    place_far(tmux_pane_id, kind="secondmate")
    assert fm_deliver.send("t1", "typed")
    assert send("t1", "stored", inbox=True, wait=30)
    for _ in range(2):
        assert fm_send("t1", "--fire-and-forget", DELIVERY, "nudge").returncode == 0
    corr = {each["request_summary"]: name for name, each in pending(home).items()}
    assert [bool(each["delivered_epoch"]) for each in pending(home).values()] == [True, True]
    assert agent.messages()[0] == f"{MARKER}corr={corr['typed']} typed"
    records = sorted((tmp_path / "far").rglob("*.msg"))
    assert [record.read_text().splitlines()[-1] for record in records] == [
        f"{MARKER}corr={corr['stored']} stored",
        f"{MARKER}delivery={DELIVERY} nudge",
    ]


def test_a_relaunch_there_rewrites_the_record_here(place_far, tmp_path, config_folder, tmux_server):
    pupil = Pupil(tmp_path, config_folder, tmux_server)
    record = place_far(pupil.start_by_hand())
    before = read_fields(record)
    assert report("relaunch", "t1", "--model", "n")["host"] == HOST
    after = read_fields(record)
    assert after.pop("spawn_gen")
    assert after == before | {"harness": "practice", "model": "n"}
    assert [start["args"] for start in pupil.running] == [["--model", "n"]]
