"""What an agent's own status and log do for `state` and `send`, with the practice agent."""

import time

import pytest

from fm_deliver import LastTurn
from fm_deliver.plugin import AgentStatus
from fm_deliver.testing import PracticeAgent
from tests.support.practice_log import Log, log_of, spawn_with_logs, use_reader
from tests.support.waiting import until


def say_by_hand(agent, text):
    agent.type(text)
    agent.press("Enter")
    until(lambda: agent.events("turn_ended"), "the end of the turn")


def with_status(monkeypatch, activity):
    def status_of(running):
        return AgentStatus(activity=activity(), since=time.time())

    monkeypatch.setattr(Log, "status_of", status_of)


@pytest.fixture
def pane(agent, config_folder, tmp_path, monkeypatch):
    use_reader(config_folder)
    monkeypatch.chdir(tmp_path)
    with spawn_with_logs(agent, tmp_path / "other.jsonl") as pane:
        yield pane


def test_a_lone_agents_log_is_found_without_a_message_of_ours(agent, pane):
    agent.reply("Error: no luck")
    say_by_hand(agent, "typed by a person")
    turn = until(lambda: pane.read().last_turn, "the log")
    assert turn == LastTurn(outcome="failed", cause="other")


def test_it_is_not_guessed_beside_a_twin(agent, pane):
    with PracticeAgent() as twin, spawn_with_logs(twin, log_of(agent)):
        say_by_hand(agent, "typed by a person")
        until(lambda: "Reply 1." in pane.peek(), "the reply")
        assert pane.read().last_turn is None


def test_the_log_of_a_twin_that_has_left_is_not_taken(pane, tmp_path):
    with PracticeAgent() as twin, spawn_with_logs(twin):
        say_by_hand(twin, "typed next door")
        (tmp_path / "other.jsonl").write_bytes(log_of(twin).read_bytes())
    assert pane.read().last_turn is None


def test_nothing_is_pasted_while_the_status_tells_of_a_dialog(agent, pane, monkeypatch):
    with_status(monkeypatch, lambda: "blocked")
    receipt = pane.send("hello", wait=0, when_busy="force")
    assert (receipt.outcome, receipt.reason) == ("deferred", "dialog")
    assert agent.pastes() == agent.keys() == []


def test_nor_is_the_submit_key_pressed(agent, pane, monkeypatch):
    monkeypatch.setattr("fm_deliver.sending.driver._VETO_SECONDS", 0.05)
    with_status(monkeypatch, lambda: "blocked" if agent.pastes() else "busy")
    receipt = pane.send("hello")
    assert (receipt.outcome, receipt.reason) == ("deferred", "dialog")
    assert set(agent.keys()) == {"Backspace"}
    assert (agent.messages(), pane.read().composer) == ([], "empty")


def test_the_logs_queue_beats_a_screen_that_shows_it_as_sent(agent, pane, monkeypatch):
    with_status(monkeypatch, lambda: "busy")
    monkeypatch.setattr(Log, "owned_by", lambda running: Log(str(log_of(agent))))
    monkeypatch.setattr(Log, "events", lambda *_: ())
    monkeypatch.setattr(Log, "queued", lambda *_: agent.messages())
    receipt = pane.send("hello")
    assert (receipt.outcome, receipt.reason) == ("queued", "in_queue")


def test_an_agent_in_the_background_is_not_told_to_exit(agent, pane, monkeypatch):
    status = AgentStatus(activity="idle", since=0, detached=True)
    monkeypatch.setattr(Log, "status_of", lambda running: status)
    result = pane.exit()
    assert (result.outcome, result.reason) == ("failed", "unsupported")
    assert agent.pastes() == agent.keys() == []


def test_a_twins_short_message_is_not_found_inside_other_words(agent, pane, tmp_path):
    say_by_hand(agent, "think this over")
    log_of(agent).write_bytes(b"")
    with PracticeAgent() as twin, spawn_with_logs(twin):
        say_by_hand(twin, "hi")
        (tmp_path / "other.jsonl").write_bytes(log_of(twin).read_bytes())
    assert "think this over" in pane.peek()
    assert pane.read().last_turn is None


def test_an_ask_follows_its_turn_into_a_copy_of_the_log(agent, pane, tmp_path, monkeypatch):
    first = tmp_path / "first.jsonl"
    monkeypatch.setattr(Log, "owned_by", lambda running: Log(str(first)))
    monkeypatch.setattr(Log, "candidates", lambda running: [Log(str(first))])
    first.symlink_to(log_of(agent))
    assert pane.ask("SLOW 99", id="q", wait=10, timeout=0.1).reason == "timed_out"
    first.unlink()
    first.write_bytes(log_of(agent).read_bytes())
    monkeypatch.setattr(Log, "owned_by", lambda running: Log(str(log_of(agent))))
    agent.reply("from the copy")
    agent.release()
    reply = pane.ask("SLOW 99", id="q", timeout=10)
    assert (reply.reply, reply.source) == ("from the copy", "log")
