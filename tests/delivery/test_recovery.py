"""Senders that die or are cut off half way, judged by the practice agent's record."""

import os
import shutil
import signal
import subprocess
from itertools import count

import pytest

import fm_deliver
from fm_deliver.plugin.guard import Guarded
from tests.support.command import EXECUTABLE
from tests.support.limits import timeout_counts_once
from tests.support.mortals import Mortals
from tests.support.practice_log import spawn_with_logs, use_reader
from tests.support.waiting import until

TWO_PIECES = "Message {} comes in two pieces, of which this is the last."
STEPS = 14
"""Before and after the claim, two notes, two pastes, the key and the receipt."""


@pytest.fixture(autouse=True)
def _split_pastes(config_folder):
    rule = "[paste]\nsplit = { up_to_bytes = 10240, chars = 40, newlines = 2 }\n"
    (config_folder / "harnesses" / "practice.toml").write_text(rule)


def by_the_same_send(pane, id, text):
    assert pane.send(text, id=id).ok
    return [text]


def by_resolve(pane, id, text):
    if id not in {receipt.id for receipt in fm_deliver.log()}:
        return []
    receipt = fm_deliver.resolve(id)
    assert receipt.exit_code in (0, 4), receipt
    return [text] * receipt.ok


def by_a_later_send(pane, id, text):
    later = f"After {id}."
    assert pane.send(later, wait=0).ok
    receipts = [receipt for receipt in fm_deliver.log() if receipt.id == id]
    assert all(receipt.exit_code in (0, 4) for receipt in receipts), receipts
    return [text] * sum(receipt.ok for receipt in receipts) + [later]


@pytest.mark.parametrize("finish", [by_the_same_send, by_resolve, by_a_later_send])
def test_a_sender_killed_at_any_step_is_finished(agent, tmux_target, finish):
    pane, expected = fm_deliver.attach(tmux_target), []
    with Mortals(tmux_target) as mortals:
        for step in count():
            id, text = f"k{step}", TWO_PIECES.format(step)
            until(lambda: pane.read().activity == "idle", "the turn to end")
            if not mortals.send(text, id=id, kill_at_step=step).killed:
                break
            expected += finish(pane, id, text)
            assert (agent.status().composer, agent.messages()) == ("", expected), step
    assert step == STEPS


def test_a_probe_that_follows_half_a_paste_is_cleared_with_it(agent, tmux_target):
    pane, text = fm_deliver.attach(tmux_target), TWO_PIECES.format(1)
    agent.stall()
    with Mortals(tmux_target) as mortals:
        assert mortals.send(text, id="k", kill_at_step=5).killed
        for _ in range(2):
            assert mortals.send(text, id="k", kill_at_step=5).killed
    agent.resume()
    until(lambda: agent.status().composer.endswith(" ¬¬"), "both probes")
    assert pane.send(text, id="k").ok
    assert agent.messages() == [text]


def test_a_probe_is_erased_even_though_the_log_has_the_message(agent, config_folder, monkeypatch):
    use_reader(config_folder)
    paste = Guarded.paste

    def paste_and_stop(*args):
        paste(*args)
        raise KeyboardInterrupt

    with spawn_with_logs(agent) as pane:
        agent.on("before_submit", "stall")
        with timeout_counts_once(lambda: agent.status().stalled):
            assert pane.send("Go.", id="k", timeout=2).outcome == "unconfirmed"
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Guarded, "paste", paste_and_stop)
            fm_deliver.resolve("k")
        agent.resume()
        until(lambda: pane.read().text == "¬", "the probe")
        assert fm_deliver.resolve("k").ok
        assert (agent.status().composer, agent.messages()) == ("", ["Go."])


def test_the_client_of_a_killed_sender_keeps_the_pane_until_it_has_written(
    agent, tmux_target, tmp_path
):
    gate, arrived = tmp_path / "gate", tmp_path / "arrived"
    os.mkfifo(gate)
    slow_tmux = tmp_path / "tmux"
    slow_tmux.write_text(
        f'#!/bin/sh\ncase "$*" in *load-buffer*) touch "{arrived}"; cat "{gate}";; esac\n'
        f'exec "{shutil.which("tmux")}" "$@"\n'
    )
    slow_tmux.chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    with subprocess.Popen([EXECUTABLE, "send", "--id", "k", tmux_target, "Go."], env=env) as sender:
        until(arrived.exists, "the write")
        sender.send_signal(signal.SIGKILL)
    try:
        assert fm_deliver.send(tmux_target, "Next.", wait=0.2).reason == "locked"
    finally:
        gate.write_text("")
    assert fm_deliver.send(tmux_target, "Go.", id="k").ok
    assert (agent.status().composer, agent.messages()) == ("", ["Go."])


def test_a_paste_whose_later_piece_is_refused_is_withdrawn(
    agent, tmux_server, tmux_pane_id, tmux_target, monkeypatch
):
    paste, pieces = Guarded.paste, count()

    def paste_second_piece_in_copy_mode(*args):
        if next(pieces) != 1:
            return paste(*args)
        tmux_server.run("copy-mode", "-t", tmux_pane_id)
        try:
            return paste(*args)
        finally:
            tmux_server.run("send-keys", "-X", "-t", tmux_pane_id, "cancel")

    monkeypatch.setattr(Guarded, "paste", paste_second_piece_in_copy_mode)
    receipt = fm_deliver.send(tmux_target, TWO_PIECES.format(1))
    assert (receipt.outcome, receipt.reason) == ("deferred", "write_refused")
    assert len(agent.pastes()) == 1
    assert (agent.status().composer, agent.messages()) == ("", [])
