import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fm_deliver
from fm_deliver import stored_counts, stored_text
from fm_deliver.journal.outbox import Outbox
from fm_deliver.testing import PracticeAgent
from tests.support.command import report, run
from tests.support.waiting import until
from tests.support.watch import running_watch

KILLED = Path(__file__).parents[1] / "support" / "killed_relaunch.py"


@pytest.fixture
def pane(tmux_target):
    return fm_deliver.attach(tmux_target)


@pytest.fixture
def draft(agent, shows):
    agent.type("draft")
    shows("draft")


def clear(agent, pane):
    agent.clear()
    until(lambda: pane.read().composer == "empty", "an empty composer")


def store(pane, text, **options):
    receipt = pane.send(text, id=text, durable=True, **options)
    assert receipt.outcome == "stored", receipt
    return receipt


def set_timeout(pane, id, seconds):
    """A limit that is meant to pass is short, and any other is long."""
    with fm_deliver.Setup().journal.database.transaction() as connection:
        change = "UPDATE outbox SET terms = json_set(terms, '$.timeout', ?) WHERE id = ?"
        connection.execute(change, (seconds, id))


def killed_watch(writes):
    writes += 2  # The knock, since a draft has just gone.
    killed = subprocess.run([sys.executable, KILLED, str(writes), "watch", "--once"], timeout=60)
    assert killed.returncode == -signal.SIGKILL


def one_pass():
    reports = []
    fm_deliver.watch(reports.append, once=True)
    return [(each.id, each.outcome, each.reason) for each in reports]


def test_a_durable_send_to_a_free_agent_goes_in_at_once(agent, pane):
    first, again = (pane.send("hello", id="a", durable=True) for _ in range(2))
    assert (first.outcome, again.outcome, again.replayed) == ("delivered", "delivered", True)
    assert (one_pass(), agent.messages()) == ([], ["hello"])


def test_stored_messages_keep_their_order_through_repeats(agent, pane, draft):
    assert store(pane, "one").reason == "draft"
    assert store(pane, "two").reason == "behind_stored"
    assert store(pane, "one").replayed
    assert (one_pass(), list(stored_counts().values())) == ([], [2])
    clear(agent, pane)
    store(pane, "three")
    assert pane.send("two", id="two").outcome == "stored"
    assert [id for id, *_ in one_pass()] == agent.messages() == ["one", "two", "three"]
    assert stored_counts() == {}


def test_the_sender_is_warned_only_while_no_watch_runs(tmux_target, draft):
    alone = run("send", "--durable", tmux_target, "one")
    assert (alone.code, alone.stdout.split()[0]) == (0, "stored")
    assert "No watch is running" in alone.stderr
    with running_watch():
        assert run("send", "--durable", tmux_target, "two").stderr == ""


def test_a_blocked_pane_holds_up_no_other(agent, pane, draft, tmux_server):
    with PracticeAgent() as other:
        free = fm_deliver.attach(tmux_server.target(tmux_server.open(other.argv)))
        other.open_dialog()
        until(lambda: free.read().dialog, "the dialog")
        store(pane, "blocked")
        assert store(free, "free").reason == "dialog"
        with running_watch() as printed:
            other.close_dialog()
            until(other.messages, "the message")
        assert [(each["id"], each["outcome"]) for each in printed] == [("free", "delivered")]
        assert (other.answers(), agent.messages()) == ([], [])


def test_an_expired_message_is_reported_once_and_kept_until_cancelled(agent, pane, draft):
    store(pane, "late", ttl=600)
    store(pane, "next")
    clear(agent, pane)
    journal = fm_deliver.Setup().journal
    with journal.database.transaction() as connection:
        connection.execute("UPDATE outbox SET expires = expires - 600")
    result = run("watch", "--once", "--json")
    told = {each["id"]: each["reason"] for each in result.objects}
    assert (result.code, told["late"], agent.messages()) == (1, "expired", ["next"])
    assert one_pass() == []
    assert pane.send("late", id="late", durable=True).reason == "expired"
    assert run("cancel", "--show", "late").stdout == "late\n"
    assert report("cancel", "late")["outcome"] == "done"
    assert journal.get("late").text is None
    assert pane.send("late", id="late").reason == "cancelled"
    assert agent.messages() == ["next"]


def test_a_stranger_in_the_pane_gets_nothing(pane, draft, tmux_server, tmux_pane_id):
    store(pane, "private")
    with PracticeAgent() as stranger:
        tmux_server.run("respawn-pane", "-k", "-t", tmux_pane_id, *stranger.argv)
        stranger.status()
        until(lambda: pane.read().composer == "empty", "the stranger's composer")
        assert one_pass() == [("private", "failed", "pane_replaced")]
        assert (stranger.pastes(), stored_text("private")) == ([], "private")


def test_unreachable_is_not_gone(agent, pane, draft, tmux_server):
    store(pane, "hello")
    clear(agent, pane)
    moved = Path(tmux_server.socket).rename(f"{tmux_server.socket}.away")
    try:
        assert one_pass() == []
    finally:
        moved.rename(tmux_server.socket)
    one_pass()
    assert agent.messages() == ["hello"]


def test_what_would_fail_is_not_stored(pane, draft, tmux_server, shell_pane_id):
    store(pane, "first")
    assert pane.send("x", ttl=5).reason == "bad_argument"
    for ttl in (0, -1, float("nan"), float("inf")):
        assert pane.send("x", durable=True, ttl=ttl).reason == "bad_argument"
    shell = fm_deliver.send(tmux_server.target(shell_pane_id), "x", durable=True)
    assert (shell.outcome, shell.reason) == ("failed", "agent_gone")
    assert list(stored_counts().values()) == [1]


def test_nothing_is_stored_for_a_program_that_is_no_agent(tmux_server):
    other = fm_deliver.attach(tmux_server.target(tmux_server.open(["cat"])))
    until(lambda: other.read().reason == "no_agent", "the program")
    receipt = other.send("hello", durable=True)
    assert (receipt.exit_code, receipt.reason, stored_counts()) == (1, "no_agent", {})


def test_the_advice_works_for_an_id_that_starts_with_a_dash(pane, draft):
    store(pane, "first")
    store(pane, "-a b", ttl=1e-6)
    one_pass()
    show, drop = fm_deliver.resolve("-a b").detail.split("`")[1::2]
    assert run(*shlex.split(show)[1:]).stdout == "-a b\n"
    assert run(*shlex.split(drop)[1:]).code == 0


def test_asking_under_the_id_of_a_stored_message_does_not_say_that_it_went_in(agent, pane, draft):
    store(pane, "why")
    early = pane.ask("why", id="why")
    assert (early.exit_code, early.reason, agent.pastes()) == (4, "draft", [])
    clear(agent, pane)
    agent.reply("Because.")
    one_pass()
    assert ("Because." in pane.ask("why", id="why").reply, agent.messages()) == (True, ["why"])


def test_nonsense_in_the_line_is_damage(agent, pane, draft):
    for change in ("addressee = '{'", "terms = '[]'", "terms = x'22ff22'", "expires = 'soon'"):
        id = change.encode().hex()
        store(pane, id)
        with fm_deliver.Setup().journal.database.transaction() as connection:
            connection.execute(f"UPDATE outbox SET {change}")
        with pytest.raises(fm_deliver.JournalError, match="has invalid data"):
            one_pass()
        assert fm_deliver.cancel(id).ok
    assert agent.pastes() == []


def test_nothing_is_stored_for_a_private_pane(agent, pty_pane):
    assert pty_pane.send("x", durable=True).reason == "unsupported"
    assert (stored_counts(), agent.pastes()) == ({}, [])


def test_cancel_tells_the_truth_during_a_delivery(agent, pane):
    agent.stall()
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(pane.send, "hello", id="a", durable=True)
        until(lambda: [r for r in fm_deliver.log() if r.outcome == "unconfirmed"], "the paste")
        cancelling = pool.submit(fm_deliver.cancel, "a")
        agent.resume()
    ended = (sending.result().outcome, cancelling.result().outcome, agent.messages())
    assert ended in [("delivered", "failed", ["hello"]), ("failed", "done", [])]
    assert agent.status().composer == ""


def test_a_paste_that_never_arrived_goes_back_to_stored(agent, pane):
    agent.swallow_paste()
    assert pane.send("one", id="one", durable=True, timeout=0.1).outcome == "unconfirmed"
    set_timeout(pane, "one", 60)
    store(pane, "two")
    assert fm_deliver.resolve("one").outcome == "stored"
    one_pass()
    assert agent.messages() == ["one", "two"]


def test_a_message_that_stays_in_doubt_lets_the_next_go_on(agent, pane, draft):
    store(pane, "one")
    store(pane, "two")
    clear(agent, pane)
    agent.swallow_submit()
    killed_watch(1)
    until(lambda: agent.keys()[-1:] == ["Enter"], "the submit key")
    set_timeout(pane, "one", 0.1)
    clear(agent, pane)
    assert [told[:2] for told in one_pass()] == [("one", "unconfirmed"), ("two", "delivered")]
    assert fm_deliver.cancel("one").outcome == "unconfirmed"
    assert agent.messages() == ["two"]


@pytest.mark.parametrize("writes", [0, 1], ids=["after the paste", "after the submit"])
def test_what_a_killed_watch_left_is_finished_in_order(agent, pane, draft, writes):
    store(pane, "one")
    store(pane, "two")
    clear(agent, pane)
    killed_watch(writes)
    with running_watch():
        until(lambda: not stored_counts(), "an empty line")
    assert agent.messages() == ["one", "two"]


def test_a_watch_goes_on_when_another_settles_its_first_message(agent, pane, draft, monkeypatch):
    store(pane, "one")
    store(pane, "two")
    clear(agent, pane)
    head, rivals = Outbox.head, ["one"]

    def head_then_a_rival(outbox, key):
        first = head(outbox, key)
        if rivals:
            assert run("cancel", rivals.pop()).code == 0
        return first

    monkeypatch.setattr(Outbox, "head", head_then_a_rival)
    fm_deliver.watch(once=True)
    assert agent.messages() == ["two"]


def test_twenty_senders_and_two_watches_share_one_journal(agent, tmux_target):
    texts = [f"message {number:02}" for number in range(20)]

    def send(text):
        return run("send", "--durable", "--json", tmux_target, text)

    with running_watch() as first, running_watch() as second, ThreadPoolExecutor(20) as pool:
        results = list(pool.map(send, texts))
        until(lambda: not stored_counts(), "an empty line", timeout=90)
    assert [(result.code, result.stderr) for result in results] == [(0, "")] * 20
    assert sorted(agent.messages()) == texts
    assert {receipt.outcome for receipt in fm_deliver.log()} <= {"delivered", "queued"}
    printed = [each["id"] for each in first + second]
    assert len(printed) == len(set(printed))
