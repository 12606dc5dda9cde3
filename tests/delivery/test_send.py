"""Whole sends to the practice agent, judged by its own record."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fm_deliver
from fm_deliver.delivery.machine import Machine
from tests.support.limits import timeout_counts_once
from tests.support.waiting import until

TEXT = "Run the tests."
BRIEF = 0.4


def shown(pane, reason):
    until(lambda: pane.read().reason == reason, reason)


def verdict(receipt):
    return receipt.outcome, receipt.reason


def stored_bytes():
    files = Path(os.environ["XDG_STATE_HOME"]).rglob("*")
    return b"".join(path.read_bytes() for path in files if path.is_file())


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "a\n\nb",
        "word " * 900 + "end",
        "line\n" * 20_000 + "end",
        "日本語 🙂 e\u0301\tx",
        "-x;",
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_a_message_arrives_whole_with_one_key(agent, pty_pane, text):
    assert verdict(pty_pane.send(text)) == ("delivered", "in_history")
    assert agent.messages() == [text]
    assert agent.keys().count("Enter") == 1


def test_the_same_text_arrives_each_time_on_a_screen_full_of_it(agent, pty_pane):
    assert {pty_pane.send(TEXT).exit_code for _ in range(6)} == {0}
    assert agent.messages() == [TEXT] * 6


def test_senders_take_turns(agent, tmux_target):
    texts = [f"from sender {n}" for n in range(10)]
    with ThreadPoolExecutor(10) as pool:
        receipts = list(pool.map(lambda text: fm_deliver.send(tmux_target, text, wait=60), texts))
    assert [receipt.exit_code for receipt in receipts] == [0] * 10
    assert sorted(agent.messages()) == texts
    assert sorted(agent.pastes()) == texts


@pytest.mark.parametrize(
    ("order", "reason"), [(("type", "half"), "draft"), (("open_dialog",), "dialog")]
)
def test_an_obstacle_defers_it_and_nothing_is_typed(agent, pty_pane, order, reason):
    agent.order(*order)
    shown(pty_pane, reason)
    assert verdict(pty_pane.send(TEXT, wait=0)) == ("deferred", reason)
    assert agent.pastes() == agent.keys() == []


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("auto", ("queued", "in_queue")),
        ("wait", ("deferred", "busy")),
        ("refuse", ("deferred", "busy")),
    ],
)
def test_a_busy_agent(agent, pty_pane, policy, expected):
    agent.busy()
    until(lambda: pty_pane.read().activity == "busy", "the turn")
    wait = 600 if policy == "refuse" else 0
    assert verdict(pty_pane.send(TEXT, when_busy=policy, wait=wait)) == expected
    assert agent.messages() == [TEXT] * (policy == "auto")
    assert agent.interruptions() == 0


def test_our_text_is_withdrawn_from_behind_a_persons(agent, pty_pane):
    agent.on("before_paste", "type", "so ")
    assert verdict(pty_pane.send(TEXT)) == ("deferred", "foreign_text")
    assert agent.status().composer == "so "
    assert agent.messages() == []


@pytest.mark.parametrize("moment", ["before_paste", "after_paste"])
def test_a_dialog_during_the_send_is_waited_out(agent, pty_pane, moment, monkeypatch):
    decide, seen = Machine.decide, []

    def noting(machine, reading, *rest):
        seen.append(reading.reason)
        return decide(machine, reading, *rest)

    monkeypatch.setattr(Machine, "decide", noting)
    agent.on(moment, "open_dialog")
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(pty_pane.send, TEXT)
        until(lambda: agent.pastes() and "dialog" in seen, "the sender to see the dialog")
        until(lambda: fm_deliver.log()[0].outcome == "unconfirmed", "the journal")
        agent.on("before_submit", "status")
        agent.close_dialog()
        receipt = sending.result()
    assert receipt.ok
    assert agent.messages() == [TEXT]
    assert agent.approvals() == []


def test_an_emptied_composer_is_no_proof(agent, pty_pane):
    agent.on("before_submit", "clear")
    with timeout_counts_once(lambda: agent.keys() and pty_pane.read().composer == "empty"):
        assert verdict(pty_pane.send(TEXT, timeout=2)) == ("unconfirmed", "no_proof")
    assert agent.messages() == []


def test_an_agent_that_dies_gets_no_submit_key(agent, pty_pane):
    agent.on("before_paste", "stall")
    receipt = pty_pane.send(TEXT, timeout=BRIEF)
    agent.die()
    shown(pty_pane, "agent_gone")
    assert verdict(fm_deliver.resolve(receipt.id)) == ("failed", "agent_gone")
    assert verdict(pty_pane.send(TEXT)) == ("failed", "agent_gone")
    assert agent.keys() == []


def test_commands_run_only_when_asked_for(agent, pty_pane):
    assert verdict(pty_pane.send("/help", command=True)) == ("delivered", "command_ran")
    assert verdict(pty_pane.send("/nosuch", command=True)) == ("failed", "command_rejected")
    assert agent.messages() == []


def test_an_id_replays_a_success_and_retries_a_refusal(agent, pty_pane):
    agent.type("draft")
    shown(pty_pane, "draft")
    assert pty_pane.send(TEXT, id="k", wait=0).outcome == "deferred"
    agent.clear()
    first, again = pty_pane.send(TEXT, id="k"), pty_pane.send(TEXT, id="k")
    assert (first.outcome, first.replayed) == ("delivered", False)
    assert (again.outcome, again.replayed) == ("delivered", True)
    assert verdict(pty_pane.send("Other.", id="k")) == ("failed", "id_conflict")
    assert [receipt.outcome for receipt in fm_deliver.log()] == ["delivered"]
    assert agent.pastes().count(TEXT) == 1


def test_an_id_is_bound_to_its_pane_and_outlives_it(agent, tmux_server, tmux_pane_id):
    other = tmux_server.target(tmux_server.open(["cat"]))
    tmux_server.run("rename-window", "-t", tmux_pane_id, "crew")
    target = tmux_server.target("crew")
    assert fm_deliver.send(target, TEXT, id="k").ok
    assert fm_deliver.send(other, TEXT, id="k").reason == "id_conflict"
    tmux_server.run("kill-pane", "-t", tmux_pane_id)
    assert fm_deliver.send(target, TEXT, id="k").replayed


def test_a_swallowed_key_is_pressed_again_only_by_resolve(agent, pty_pane):
    agent.swallow_submit()
    with timeout_counts_once(agent.keys):
        receipt = pty_pane.send(TEXT, timeout=2)
    assert verdict(receipt) == ("unconfirmed", "still_in_composer")
    assert agent.keys() == ["Enter"]
    assert TEXT.encode() in stored_bytes()
    assert fm_deliver.resolve(receipt.id).outcome == "delivered"
    assert agent.messages() == [TEXT]
    assert TEXT.encode() not in stored_bytes()


def test_a_frozen_agent_never_gets_a_second_submit_key(agent, pty_pane):
    agent.on("before_submit", "stall")
    with timeout_counts_once(lambda: agent.status().stalled):
        assert pty_pane.send(TEXT, id="k", timeout=2).outcome == "unconfirmed"
    assert fm_deliver.resolve("k", timeout=BRIEF).outcome == "unconfirmed"
    agent.resume()
    assert pty_pane.send(TEXT, id="k").outcome == "delivered"
    assert agent.keys().count("Enter") == 1
    assert agent.messages() == [TEXT]
    assert agent.status().composer == ""


def test_a_lost_paste_is_sent_again_under_its_id(agent, pty_pane):
    agent.swallow_paste()
    assert verdict(pty_pane.send(TEXT, id="k", timeout=BRIEF)) == ("unconfirmed", "no_echo")
    assert pty_pane.send(TEXT, id="k").outcome == "delivered"
    assert agent.messages() == [TEXT]


def test_a_later_send_erases_our_own_leftover_first(agent, pty_pane):
    agent.on("before_paste", "stall")
    left = pty_pane.send(TEXT, timeout=BRIEF)
    agent.resume()
    shown(pty_pane, "draft")
    assert pty_pane.send("Then lint.").ok
    assert agent.messages() == ["Then lint."]
    assert fm_deliver.resolve(left.id).outcome == "deferred"


def test_text_that_the_submit_key_will_not_take_is_withdrawn_in_the_end(agent, pty_pane):
    agent.submit_as_newline(5)
    with timeout_counts_once(agent.keys):
        assert pty_pane.send(TEXT, id="k", timeout=2).outcome == "unconfirmed"
    with timeout_counts_once(lambda: agent.keys().count("Enter") == 2):
        assert fm_deliver.resolve("k", timeout=2).outcome == "unconfirmed"
    assert verdict(fm_deliver.resolve("k")) == ("deferred", "not_submitted")
    assert agent.keys().count("Enter") == 2
    assert agent.status().composer == ""


@pytest.mark.parametrize("text", ["Tasks:\n- a\n- b\n- c\n- d", "Hi,\n\nplease fix:\n\n- a\n- b"])
def test_short_lines_are_proven_though_only_the_first_few_are_shown(pty_pane, agent, text):
    assert [pty_pane.send(text).ok for _ in range(2)] == [True, True]
    until(lambda: agent.messages() == [text, text], "both messages")
