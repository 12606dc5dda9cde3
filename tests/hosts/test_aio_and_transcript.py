"""A cancel reaches the host, and a transcript comes from it."""

import asyncio
import shlex

import pytest

import fm_deliver
from fm_deliver import aio
from tests.composer.screens import ROOT
from tests.control.test_aio import cancelled
from tests.support.practice_log import FILES, log_of, use_reader
from tests.support.sshd import HOST

pytestmark = pytest.mark.ssh


def test_a_cancelled_ask_is_not_typed_by_the_host(sshd, agent, tmux_target):
    here, far = fm_deliver.attach(tmux_target), fm_deliver.attach(tmux_target, host=HOST)
    assert here.send("SLOW 99").ok
    ask = aio.Pane(far).ask("late", wait=99)
    asyncio.run(cancelled(ask, lambda: fm_deliver.log(host=HOST)))
    [receipt] = fm_deliver.log(host=HOST)
    assert (receipt.outcome, receipt.reason) == ("deferred", "interrupted")
    agent.release()
    assert far.ask("next").ok
    assert agent.messages() == ["SLOW 99", "next"]


def test_a_reply_and_a_growing_transcript(sshd, agent, tmux_server):
    theirs = sshd.folder / ".config/fm-deliver"
    (theirs / "harnesses").mkdir(parents=True)
    use_reader(theirs)
    sshd.profile.write_text(f"export PYTHONPATH={shlex.quote(str(ROOT))}")
    pane_id = tmux_server.open(["env", f"{FILES}={log_of(agent)}", *agent.argv])
    far = fm_deliver.attach(tmux_server.target(pane_id), host=HOST)
    assert far.ask("one").ok
    assert (far.reply().reply, far.transcript(last=1)[0].text) == ("Reply 1.", "Reply 1.")
    rows = far.follow_transcript(last=0)
    assert far.send("two").ok
    assert [next(rows).text, next(rows).text] == ["two", "Reply 2."]
