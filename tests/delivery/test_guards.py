"""The lock and the journal, shown without a race."""

from concurrent.futures import ThreadPoolExecutor

import fm_deliver
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.setup import Setup


def before_each(monkeypatch, write, action):
    real = getattr(Endpoint, write)

    def preceded(*args):
        action()
        return real(*args)

    monkeypatch.setattr(Endpoint, write, preceded)


def test_a_second_sender_is_kept_out_while_the_composer_is_still_empty(
    agent, pty_pane, monkeypatch
):
    rivals, receipts = ["Second."], []

    def let_a_rival_try():
        if rivals:
            with ThreadPoolExecutor(1) as pool:
                receipts.append(pool.submit(pty_pane.send, rivals.pop(), wait=0).result())

    before_each(monkeypatch, "paste", let_a_rival_try)
    pty_pane.send("First.")

    assert [(each.outcome, each.reason) for each in receipts] == [("deferred", "locked")]
    assert agent.messages() == ["First."]


def test_each_write_is_in_the_journal_before_it_is_made(pty_pane, monkeypatch):
    rows = []

    def read_the_row():
        entry = Setup().journal.get(fm_deliver.log()[0].id)
        rows.append((entry.receipt.outcome, entry.progress.phase, entry.text))

    before_each(monkeypatch, "paste", read_the_row)
    before_each(monkeypatch, "press", read_the_row)

    assert pty_pane.send("Hello.").ok
    assert rows == [("unconfirmed", "pasted", "Hello."), ("unconfirmed", "submitted", "Hello.")]


def test_senders_with_different_state_folders_take_turns(agent, tmux_target, tmp_path):
    def send(text):
        return fm_deliver.send(tmux_target, text, wait=60, setup=Setup(state=tmp_path / text))

    texts = ["one", "two", "three", "four"]
    with ThreadPoolExecutor(len(texts)) as senders:
        assert all(senders.map(send, texts))
    agent.wait_until(lambda: len(agent.messages()) == len(texts))
    assert sorted(agent.messages()) == sorted(texts)
    assert not list(tmp_path.glob("*/locks/*"))
