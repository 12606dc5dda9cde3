"""`ask`, `wait` and proof by the log, with the practice agent."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import pytest

import fm_deliver
from fm_deliver.testing import PracticeAgent
from fm_deliver.turns.binding import Binder
from tests.support.command import report, run
from tests.support.limits import timeout_counts_once
from tests.support.practice_log import Log, log_of, spawn_with_logs, use_reader
from tests.support.waiting import until

TALL = "\n".join(f"line {number}" for number in range(200))


@pytest.fixture
def other_log(tmp_path):
    return tmp_path / "other.jsonl"


@pytest.fixture
def pane(agent, config_folder, other_log):
    use_reader(config_folder)
    (config_folder / "config.toml").write_text("wait.dialog = 0.1\nask.dialog = 0.1\n")
    with spawn_with_logs(agent, other_log) as pane:
        yield pane


def test_a_tall_reply_comes_whole_and_its_text_is_not_stored(agent, pane, home):
    agent.reply(TALL)
    reply = pane.ask("a private question")
    assert (reply.reason, reply.reply, reply.source) == ("replied", TALL, "log")
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"private question" not in stored
    assert b"line 199" not in stored


def test_the_log_proves_a_send_that_scrolled_away(agent, pane):
    agent.reply(TALL)
    receipt = pane.send("hello")
    assert (receipt.outcome, receipt.reason) == ("delivered", "in_log")
    assert agent.messages() == ["hello"]


def test_resolve_finds_a_message_in_the_log_of_a_pane_that_has_gone(agent, pane):
    assert pane.ask("first").ok
    agent.on("after_paste", "swallow_submit")
    with timeout_counts_once(lambda: len(agent.keys()) == 2):
        receipt = pane.send("second", timeout=0.5)
    assert receipt.outcome == "unconfirmed"
    agent.press("Enter")
    pane.close()
    assert fm_deliver.resolve(receipt.id).reason == "in_log"


def test_an_id_collects_its_own_reply_after_other_turns(agent, pane):
    late = pane.ask("SLOW 99", id="q", wait=10, timeout=0.1)
    assert (late.exit_code, late.reason) == (3, "timed_out")
    agent.reply("the first")
    agent.release()
    assert pane.ask("another").reply == "Reply 2."
    assert pane.ask("SLOW 99", id="q").reply == "the first"
    assert pane.ask("other text", id="q").reason == "id_conflict"
    assert agent.messages() == ["SLOW 99", "another"]


def test_callers_at_once_each_get_their_own_reply(agent, pane):
    with ThreadPoolExecutor(3) as callers:
        replies = {
            f"q{n}": r.reply for n, r in enumerate(callers.map(pane.ask, ["q0", "q1", "q2"]))
        }
    assert replies == dict(zip(agent.messages(), agent.replies(), strict=True))


def test_twins_that_get_the_same_words_keep_their_own_logs(agent, config_folder):
    use_reader(config_folder)
    with (
        PracticeAgent() as twin,
        spawn_with_logs(agent, log_of(twin)) as one,
        spawn_with_logs(twin, log_of(agent)) as two,
        ThreadPoolExecutor(2) as callers,
    ):
        agent.reply("from one")
        twin.reply("from two")
        replies = callers.map(lambda pane: pane.ask("same"), (one, two))
        assert [(r.reply, r.source) for r in replies] == [("from one", "log"), ("from two", "log")]


def test_a_twins_log_that_appears_during_a_send_is_not_taken_for_ours(
    agent, config_folder, monkeypatch
):
    use_reader(config_folder)
    neighbours, candidates = Binder.neighbours, Log.candidates

    def once_the_logs_exist(binder):
        monkeypatch.setattr(Log, "candidates", candidates)
        return neighbours(binder)

    with (
        PracticeAgent() as twin,
        spawn_with_logs(agent, log_of(twin)) as one,
        spawn_with_logs(twin, log_of(agent)) as two,
    ):
        monkeypatch.setattr(Log, "candidates", lambda agent: [])
        assert one.send("same").ok
        until(agent.replies, "the first agent's reply")
        monkeypatch.setattr(Binder, "neighbours", once_the_logs_exist)
        twin.reply("from two")
        reply = two.ask("same")
        assert (reply.reply, reply.source) == ("from two", "log")


def test_a_newer_log_of_nobodys_unbinds_until_the_next_message(pane, other_log):
    assert pane.wait().source == "screen"
    assert pane.ask("hello").ok
    assert pane.wait().source == "log"
    other_log.write_text(json.dumps({"event": "message", "text": "x", "time": time.time()}) + "\n")
    assert pane.wait().source == "screen"
    assert pane.ask("again").ok
    assert pane.wait().source == "log"


def test_a_dialog_ends_ask_and_wait_and_the_reply_follows_its_answer(agent, pane):
    asked = pane.ask("TOOL", id="q")
    assert (asked.exit_code, asked.reason) == (3, "dialog")
    waited = pane.wait()
    assert (waited.exit_code, waited.reason, waited.dialog.kind) == (4, "dialog", "permission")
    assert pane.wait("blocked").ok
    refused = pane.ask("not now")
    assert (refused.exit_code, refused.reason) == (4, "dialog")
    assert pane.answer("No").ok
    assert pane.ask("TOOL", id="q").reply == "Reply 1."
    assert agent.messages() == ["TOOL"]


def test_an_ask_can_leave_a_person_time_to_answer_a_dialog(agent, pane):
    assert pane.ask("TOOL", dialog=-1).reason == "bad_argument"
    assert pane.ask("TOOL", id="q", dialog=0).reason == "dialog"
    assert pane.ask("TOOL", id="q", dialog=60, timeout=3).reason == "timed_out"
    with ThreadPoolExecutor(1) as caller:
        asked = caller.submit(pane.ask, "TOOL", id="q", dialog=60)
        assert pane.answer("No").ok
        assert asked.result().reply == "Reply 1."
    assert agent.messages() == ["TOOL"]


def test_an_interrupt_works_while_an_ask_holds_the_turn(agent, pane):
    with ThreadPoolExecutor(1) as caller:
        asked = caller.submit(pane.ask, "SLOW 99")
        assert pane.wait("busy", timeout=20).ok
        assert pane.ask("mine", wait=0).exit_code == 4
        assert pane.interrupt().ok
        assert (asked.result().exit_code, asked.result().reason) == (3, "turn_interrupted")


def test_a_reply_that_another_message_shares_is_not_given(agent, pane):
    assert pane.ask("SLOW 99", id="q", wait=10, timeout=0).exit_code == 3
    assert pane.send("and this").ok
    agent.release()
    reply = pane.ask("SLOW 99", id="q")
    assert (reply.exit_code, reply.reason, reply.reply) == (3, "no_reply", None)


def test_only_the_latest_turns_failure_ends_a_wait(agent, pane):
    agent.reply("Error 429")
    asked, waited = pane.ask("one"), pane.wait()
    assert [(each.exit_code, each.reason) for each in (asked, waited)] == [
        (3, "turn_failed"),
        (1, "turn_failed"),
    ]
    assert "429" in asked.detail
    assert "429" in waited.detail
    assert pane.ask("two").ok
    assert pane.wait().ok


def test_a_turn_between_two_looks_ends_a_wait_for_busy(pane, monkeypatch):
    assert pane.ask("before the wait").ok
    assert pane.wait("busy", timeout=0).reason == "timed_out"
    pauses = []
    monkeypatch.setattr("fm_deliver.places.waiting.pause", lambda *_: pauses.append(pane.ask("hi")))
    waited = pane.wait("busy", timeout=30)
    assert (waited.reason, waited.activity, len(pauses)) == ("reached", "idle", 1)


def test_an_agent_that_dies_ends_ask_and_wait(agent, pane):
    with ThreadPoolExecutor(1) as caller:
        asked = caller.submit(pane.ask, "SLOW 99")
        until(lambda: [each for each in fm_deliver.log() if each.ok], "the receipt")
        agent.die()
        assert (asked.result().exit_code, asked.result().reason) == (3, "agent_gone")
    assert (pane.wait().exit_code, pane.wait().reason) == (1, "agent_gone")
    assert pane.wait("gone").ok


def test_a_broken_reader_leaves_the_screen(agent, config_folder):
    use_reader(config_folder, "Broken")
    with spawn_with_logs(agent) as pane:
        reply = pane.ask("hello")
    assert reply.source == "screen"
    assert "Reply 1." in reply.reply


def test_without_a_log_an_agent_that_has_gone_may_have_replied(agent, config_folder):
    use_reader(config_folder, "Broken")
    with spawn_with_logs(agent) as pane:
        assert pane.ask("hello", id="q").ok
        assert pane.exit().ok
        again = pane.ask("hello", id="q")
    assert (again.exit_code, again.reason) == (3, "agent_gone")
    assert "whether it replied" in again.detail


def test_without_a_log_only_a_whole_reply_is_printed(agent, tmux_target):
    short = run("ask", tmux_target, "hello")
    assert (short.code, short.stdout.count("\n")) == (0, 1)
    assert "Reply 1." in short.stdout
    assert "screen" in short.stderr
    agent.reply(TALL)
    assert (
        run("ask", tmux_target, "SLOW 99", "--id", "q", "--wait", "9", "--timeout", "0").code == 3
    )
    agent.release()
    tall = run("ask", tmux_target, "SLOW 99", "--id", "q")
    assert (tall.code, tall.stdout) == (3, "")
    assert "only part" in tall.stderr


def test_a_pane_out_of_reach_is_not_an_agent_that_has_gone(agent, tmux_target, monkeypatch):
    ask = ("ask", tmux_target, "SLOW 99", "--id", "q", "--wait", "9", "--timeout", "0")
    assert report(*ask, code=3)["reason"] == "timed_out"
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "/nonexistent")
        assert report(*ask, code=3)["reason"] == "backend_missing"
    assert agent.messages() == ["SLOW 99"]


def test_time_limits(agent, tmux_target):
    late = report("wait", tmux_target, "--until", "busy", "--timeout", "0", code=4)
    assert (late["reason"], late["activity"]) == ("timed_out", "idle")
    assert report("wait", tmux_target, "--timeout", "nan", code=1)["reason"] == "bad_argument"
    assert report("ask", tmux_target, "hi", "--wait", "-1", code=1)["reason"] == "bad_argument"
    assert agent.pastes() == []


def test_the_command_can_leave_a_person_time_to_answer_a_dialog(tmux_target):
    ask = ("ask", tmux_target, "TOOL", "--id", "q")
    assert report(*ask, "--dialog", "0", code=3)["reason"] == "dialog"
    assert report(*ask, "--dialog", "60", "--timeout", "3", code=3)["reason"] == "timed_out"


def test_a_server_that_cannot_be_reached_is_not_an_agent_that_has_gone(
    tmux_server, tmux_target, monkeypatch
):
    pane, socket = fm_deliver.attach(tmux_target), Path(tmux_server.socket)
    away = socket.with_name("away")

    def lose_the_socket(*_):
        if socket.exists():
            socket.rename(away)

    monkeypatch.setattr("fm_deliver.places.waiting.pause", lose_the_socket)
    monkeypatch.setattr("fm_deliver.places.waiting.time", clock := Mock(wraps=time))
    clock.monotonic.side_effect = count()
    try:
        assert pane.wait("gone", timeout=3).reason == "timed_out"
        assert report("wait", tmux_target, "--until", "gone", code=1)["reason"] == "no_server"
    finally:
        away.rename(socket)


def test_a_message_that_is_the_last_word_of_an_ended_agent_is_not_proven(agent, pane, monkeypatch):
    # In the instant before it dies, its screen or its log would rightly prove the message.
    monkeypatch.setattr("fm_deliver.sending.driver._LOG_EVERY_SECONDS", float("inf"))
    monkeypatch.setattr("fm_deliver.delivery.proof.gained_message", lambda *_, **__: False)
    agent.on("after_submit", "die")
    receipt = pane.send("hello")
    assert (agent.messages(), agent.replies()) == (["hello"], [])
    assert (receipt.outcome, fm_deliver.resolve(receipt.id).outcome) == ("unconfirmed",) * 2
