import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

import fm_deliver
from fm_deliver.fleet.duties import Servers
from fm_deliver.fleet.observer import Observation
from fm_deliver.journal import sightings
from fm_deliver.model.backend import Backend
from fm_deliver.places.find import locate
from fm_deliver.places.setup import Setup
from fm_deliver.testing import PracticeAgent
from fm_deliver_tmux.backend import Tmux
from tests.support import practice_log
from tests.support.command import EXECUTABLE
from tests.support.waiting import ended, until


@pytest.fixture(autouse=True)
def _default_server(monkeypatch, tmux_server):
    monkeypatch.setenv("TMUX", f"{tmux_server.socket},{tmux_server.pid},0")


@pytest.fixture
def pane(tmux_target):
    return fm_deliver.attach(tmux_target)


def kinds():
    return [event.kind for event in fm_deliver.events()]


def one_pass():
    """The events that it adds."""
    before = len(fm_deliver.events())
    fm_deliver.watch(once=True)
    return fm_deliver.events()[before:]


def becomes(pane, activity):
    until(lambda: pane.read().activity == activity, f"the agent to be {activity}")


def sighted():
    return Setup().journal.database.query("SELECT * FROM sightings")


@contextmanager
def killed_at_the_end():
    with subprocess.Popen([EXECUTABLE, "watch"]) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_killed_watch_loses_nothing_and_a_death_meanwhile_is_reported_once(agent, pane):
    with killed_at_the_end():
        agent.open_dialog()
        (dialog,) = fm_deliver.events(block=True, timeout=20)
    assert (dialog.kind, dialog.target) == ("dialog_opened", pane.target)
    assert dialog.data["dialog"]["choices"]
    assert dialog.needs_person
    assert dialog.detail.endswith(f"It asks: {dialog.data['dialog']['question']}")
    assert one_pass() == []
    pid = agent.die().pid
    until(lambda: ended(pid), "the agent's end")
    with killed_at_the_end():
        until(lambda: "agent_gone" in kinds(), "the event")
    assert one_pass() == []
    assert (fm_deliver.events()[0], kinds()) == (dialog, ["dialog_opened", "agent_gone"])


def test_two_watches_double_nothing_and_either_goes_on_alone(agent, tmux_server, tmux_pane_id):
    with killed_at_the_end() as first:
        until(sighted, "a sighting")
        with killed_at_the_end():
            agent.open_dialog()
            until(kinds, "the dialog")
            assert one_pass() == []
            first.kill()
            tmux_server.run("kill-pane", "-t", tmux_pane_id)
            until(lambda: "agent_gone" in kinds(), "the event")
    assert kinds() == ["dialog_opened", "agent_gone"]


def test_without_a_log_the_screen_tells_that_a_turn_ended(agent, pane):
    agent.busy()
    becomes(pane, "busy")
    assert one_pass() == []
    agent.release()
    becomes(pane, "idle")
    assert [(e.kind, e.data) for e in one_pass()] == [("turn_finished", {"source": "screen"})]


def test_the_log_tells_of_turns_that_no_look_saw(agent, tmux_server, config_folder):
    practice_log.use_reader(config_folder)
    logs = {practice_log.FILES: practice_log.log_of(agent)}
    pane = fm_deliver.attach(tmux_server.target(tmux_server.open(agent.argv, env=logs)))
    becomes(pane, "idle")
    assert one_pass() == []
    for count, reply in enumerate(("Done.", "Done again.", "Error: rate limit"), 1):
        agent.reply(reply)
        assert pane.send(f"secret {count}", when_busy="wait").ok
        until(lambda n=count: len(agent.events("turn_ended")) == n, "the turn's end")
    becomes(pane, "idle")
    found = one_pass()
    assert [event.kind for event in found] == ["turn_finished", "turn_finished", "turn_failed"]
    assert "rate limit" in found[-1].detail
    assert [event.needs_person for event in found] == [False, False, True]
    assert "secret" not in repr(found)
    assert one_pass() == []


def test_a_backend_without_fingerprints_gives_the_same_events(
    agent, pane, tmux_server, tmux_pane_id, monkeypatch
):
    monkeypatch.setattr(Tmux, "fingerprints", Backend.fingerprints)
    tmux_server.open(["sh"])
    stop = threading.Event()
    watch = threading.Thread(target=fm_deliver.watch, kwargs={"stop": stop})
    watch.start()
    try:
        assert len(until(sighted, "a sighting")) == 1
        agent.open_dialog()
        until(kinds, "the dialog")
        tmux_server.run("kill-pane", "-t", tmux_pane_id)
        until(lambda: "agent_gone" in kinds(), "the closed pane")
    finally:
        stop.set()
        watch.join()
    assert kinds() == ["dialog_opened", "agent_gone"]
    assert one_pass() == []


def test_an_unreachable_server_has_lost_no_agent(agent, pane, tmux_server, monkeypatch):
    assert one_pass() == []
    with monkeypatch.context() as patch:
        patch.setattr(Tmux, "timeout", 0.3)
        os.kill(tmux_server.pid, signal.SIGSTOP)
        try:
            assert one_pass() == []
        finally:
            os.kill(tmux_server.pid, signal.SIGCONT)
    moved = f"{tmux_server.socket}.moved"
    os.rename(tmux_server.socket, moved)
    try:
        assert one_pass() == []
    finally:
        os.rename(moved, tmux_server.socket)
    pid = agent.status().pid
    tmux_server.run("kill-server")
    until(lambda: ended(pid) and ended(tmux_server.pid), "their end")
    assert [(event.kind, event.reason) for event in one_pass()] == [("agent_gone", "no_server")]


def test_a_suspended_agent_is_not_gone_and_a_shell_is_no_agent(tmux_server):
    with PracticeAgent() as agent:
        shell = tmux_server.open(["sh"])
        assert one_pass() == sighted() == []
        tmux_server.run("send-keys", "-t", shell, " ".join(agent.argv), "Enter")
        pane = fm_deliver.attach(tmux_server.target(shell))
        becomes(pane, "idle")
        assert one_pass() == []
        os.kill(pid := agent.status().pid, signal.SIGSTOP)
        becomes(pane, "gone")
        assert one_pass() == []
        os.kill(pid, signal.SIGKILL)
        until(lambda: ended(pid), "its end")
        assert [(e.kind, e.reason) for e in one_pass()] == [("agent_gone", "agent_gone")]


def test_quiet_and_busy_are_reported_with_a_rising_count(agent, pane, config_folder):
    (config_folder / "config.toml").write_text("[watch]\nquiet = 0.001\nbusy = 0.001\n")
    until(lambda: one_pass() and len(kinds()) == 2, "two reports")
    agent.busy()
    becomes(pane, "busy")
    until(one_pass, "a report")
    counts = [(event.kind, event.data["count"]) for event in fm_deliver.events()]
    assert counts == [("quiet_too_long", 1), ("quiet_too_long", 2), ("busy_too_long", 1)]
    assert [event.kind for event in fm_deliver.events(kind="needs_person")] == ["busy_too_long"]
    assert agent.keys() == []


def test_an_excuse_holds_off_the_quiet_event(pane, config_folder):
    (config_folder / "config.toml").write_text("[watch]\nquiet = 0.001\n")
    setup, asked = Setup(), []

    def excuse(endpoint, _look):
        asked.append(endpoint.key)
        return True

    while not asked:
        duty = Observation(setup, Servers(setup), [excuse], once=True)
        duty.tick()
        duty.finish()
    assert (asked, kinds()) == ([pane.target], [])
    assert [event.kind for event in one_pass()] == ["quiet_too_long"]


def test_since_is_known_only_for_a_change_that_a_running_watch_saw(agent, tmux_target):
    setup, stop = Setup(), threading.Event()
    endpoint = locate(setup, tmux_target)
    run = endpoint.look().occupant

    def since(activity):
        return sightings.since(setup.journal, endpoint.key, run, activity)

    watch = threading.Thread(target=fm_deliver.watch, kwargs={"stop": stop})
    watch.start()
    try:
        until(sighted, "a sighting")
        assert since("idle") is None
        before = time.time()
        agent.busy()
        assert until(lambda: since("busy"), "the change") >= before
    finally:
        stop.set()
        watch.join()
    assert [row.activity_ms for row in fm_deliver.overview().rows] == [None]


def test_stored_messages_are_events_and_make_their_server_known(
    agent, pane, config_folder, monkeypatch
):
    monkeypatch.delenv("TMUX")
    (config_folder / "config.toml").write_text("[watch]\nheld = 0.001\n")
    agent.type("draft")
    until(lambda: pane.read().composer == "pending", "the draft")
    assert one_pass() == sighted() == []
    assert pane.send("one", id="a", durable=True).outcome == "stored"
    assert [(e.kind, e.id, e.reason) for e in one_pass()] == [("message_held", "a", "draft")]
    assert (one_pass(), len(sighted())) == ([], 1)
    pane.send("two", id="b", durable=True, ttl=0.5)
    assert [(e.kind, e.id) for e in until(one_pass, "the expiry")] == [("message_expired", "b")]
    with killed_at_the_end():
        agent.clear()
        until(lambda: "message_delivered" in kinds(), "the delivery")
    assert agent.messages() == ["one"]


@pytest.mark.parametrize("deliverer", ["dying watch", "repeated send"])
def test_a_stored_message_has_its_event_whoever_delivers_it(agent, pane, deliverer, monkeypatch):
    assert pane.send("at once", durable=True, wait=20).ok
    agent.type("draft")
    until(lambda: pane.read().composer == "pending", "the draft")
    assert pane.send("later", id="a", durable=True).outcome == "stored"
    agent.clear()
    until(lambda: pane.read().composer == "empty", "the draft to go")
    if deliverer == "repeated send":
        assert pane.send("later", id="a", durable=True, wait=20).ok
    else:
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr("fm_deliver.fleet.stored_delivery.record_receipt", lambda *_: 1 / 0)
            fm_deliver.watch(once=True)
    fm_deliver.watch(once=True)
    about_messages = [(e.kind, e.id, e.target) for e in fm_deliver.events() if e.id]
    assert about_messages == [("message_delivered", "a", pane.target)]
    assert agent.messages() == ["at once", "later"]


STRANGER = """
import subprocess, sys
print("─" * 40, "❯ ", "─" * 40, "  ? for shortcuts", sep="\\n")
errand = subprocess.Popen(["claude", "-c", "read x"], executable="/bin/sh", stdout=subprocess.PIPE)
print("working")
errand.wait()
print("finished")
input()
"""


@pytest.mark.proc
def test_a_stranger_that_runs_an_agent_has_no_events(tmux_server):
    id = tmux_server.open([sys.executable, "-c", STRANGER])
    pane = fm_deliver.attach(tmux_server.target(id))
    for shown in ("working", "finished"):
        until(lambda word=shown: word in pane.peek(), shown)
        assert (pane.read().reason, one_pass(), sighted()) == ("no_agent", [], [])
        tmux_server.run("send-keys", "-t", id, "Enter")
    assert one_pass() == []
