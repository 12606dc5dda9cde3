import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import fm_deliver
from fm_deliver.crew import ringing, send
from fm_deliver.crew.inbox import write_record
from fm_deliver.places.setup import Setup
from tests.crew.test_sending import BELL
from tests.support.sshd import HOST, Sshd
from tests.support.waiting import until
from tests.support.watch import running_watch


@pytest.fixture
def watch_after(home, monkeypatch):
    """Moves the clock on, and makes one pass as a new watch would."""
    clock = SimpleNamespace(ahead=0, monotonic=time.monotonic)
    clock.time = lambda: time.time() + clock.ahead
    monkeypatch.setattr(ringing, "time", clock)

    def one_pass(seconds):
        clock.ahead += seconds
        duty = ringing.Ringing(Setup(), home, once=True)
        duty.tick()
        duty.finish()

    return one_pass


def escalations():
    found = [event for event in fm_deliver.events() if event.kind == "inbox_unread"]
    return [(event.id, event.reason, event.data["rings"]) for event in found]


def draft(agent, pane):
    agent.type("mine")
    until(lambda: pane.read().text == "mine", "the draft")


def test_three_more_rings_and_one_event_across_restarts(crewmate, agent, watch_after):
    send("t1", "hi", inbox=True, wait=30)
    watch_after(0)
    assert agent.messages() == [BELL]
    for rings in (2, 3, 4, 4, 4):
        until(lambda: crewmate.read().activity == "idle", "the turn's end")
        watch_after(91)
        assert agent.messages() == [BELL] * rings
    assert escalations() == [("001.msg", None, 3)]


def test_skipped_rings_count_and_are_made_up_for(crewmate, agent, watch_after):
    draft(agent, crewmate)
    assert send("t1", "hi", inbox=True, wait=0).outcome == "stored"
    for _ in range(5):
        watch_after(91)
    assert (escalations(), agent.pastes()) == ([("001.msg", "draft", 3)], [])
    agent.clear()
    until(lambda: crewmate.read().composer == "empty", "an empty composer")
    watch_after(0)
    watch_after(91)
    assert agent.messages() == [BELL]


def test_a_running_watch_rings_once_the_draft_has_gone(crewmate, agent):
    draft(agent, crewmate)
    with running_watch():
        send("t1", "hi", inbox=True, wait=0)
        agent.clear()
        until(agent.messages, "the doorbell")
    assert agent.messages() == [BELL]


def test_what_is_handled_read_or_forgotten_is_left_alone(home, crewmate, agent, watch_after):
    inbox = home.path("t1", ".inbox")
    write_record(inbox, "a").rename(inbox / "handled/001.msg")
    write_record(inbox, "b", fire_and_forget=True)
    (inbox / ".read").mkdir()
    (inbox / ".read" / write_record(inbox, "c").name).touch()
    for _ in range(5):
        watch_after(91)
    assert (agent.pastes(), escalations()) == ([], [])


def test_a_dead_agent_is_escalated_at_once(crewmate, tmux_server, tmux_pane_id, watch_after):
    tmux_server.open(["sh"])
    tmux_server.run("kill-pane", "-t", tmux_pane_id)
    assert send("t1", "hi", inbox=True).ok
    watch_after(0)
    watch_after(0)
    assert escalations() == [("001.msg", "no_pane", 0)]


@pytest.fixture
def far(write_task, tmux_server, tmux_pane_id, tmp_path, config_folder, monkeypatch):
    (config_folder / "config.toml").write_text(f"[hosts.{HOST}]\ntimeout = 100\n")
    (tmp_path / "far/state").mkdir(parents=True)
    remote = {"remote_root": tmp_path / "far", "remote_target": tmux_pane_id}
    write_task("t1", window="remote:t1", harness="practice", remote_host=HOST, **remote)
    with Sshd({"TMUX": f"{tmux_server.socket},{tmux_server.pid},0"}) as sshd:
        for name, value in sshd.client_env.items():
            monkeypatch.setenv(name, value)
        sshd.inbox = tmp_path / "far/state/t1.inbox"
        yield sshd


@pytest.mark.ssh
def test_another_host_gets_one_record_however_often_ssh_drops(home, far, agent, watch_after):
    """The first two answers are lost, and the host forgets that it gave them."""
    far.profile.write_text(
        'if [ "$(wc -l < "$HOME/commands")" -le 2 ]; then\n'
        '  /bin/sh -c "$SSH_ORIGINAL_COMMAND" | { read -r a; echo "$a"; cat >> "$HOME/lost"; }\n'
        '  rm -r "$HOME/.local/state/fm-deliver/requests"\n'
        '  touch "$HOME/answered"; exec cat > /dev/null\n'
        "fi\n"
    )
    answered = far.folder / "answered"
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send, "t1", "hi", inbox=True, wait=30)
        for _ in range(2):
            until(answered.exists, "the lost answer")
            answered.unlink()
            far.cut()
        receipt = sending.result()
    assert (receipt.outcome, receipt.host, receipt.replayed) == ("stored", HOST, True), receipt
    assert [path.name for path in far.inbox.rglob("*.msg")] == ["001.msg"]
    assert (agent.messages(), list(home.state.glob("*.inbox"))) == ([BELL], [])
    watch_after(0)
    watch_after(91)
    until(lambda: agent.messages() == [BELL] * 2, "the second ring")


@pytest.mark.ssh
def test_an_unreachable_host_has_no_record_and_no_dead_agent(far, watch_after):
    far.accepting = False
    receipt = send("t1", "hi", inbox=True)
    assert (receipt.exit_code, receipt.reason, far.inbox.exists()) == (4, "host_unreachable", False)
    watch_after(91)
    assert escalations() == []


def test_a_busy_agent_puts_off_only_so_many_rings(crewmate, agent, watch_after, config_folder):
    (config_folder / "harnesses/practice.toml").write_text("[submit]\nmid_turn = false\n")
    agent.busy()
    until(lambda: crewmate.read().activity == "busy", "the turn")
    assert "(busy)" in send("t1", "hi", inbox=True, wait=0).detail
    for _ in range(20 + 3):
        watch_after(91)
    assert escalations() == []
    watch_after(91)
    assert (escalations(), agent.pastes()) == ([("001.msg", "busy", 3)], [])
