"""The practice agent hangs or leaves, and its shell gets whatever it has not read."""

import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

import fm_deliver
from fm_deliver.delivery.machine import Machine
from fm_deliver.model.request import Terms
from tests.delivery.world import empty, harness, pending
from tests.support.waiting import until

pytestmark = pytest.mark.shells
SHELLS = {"bash": ["bash", "--norc"], "zsh": ["zsh", "-f"], "sh": ["sh"]}


@pytest.fixture(params=SHELLS)
def pane(request, agent, tmux_server, tmp_path):
    pane_id = tmux_server.open(["env", "-C", str(tmp_path), "PS1=$ ", *SHELLS[request.param], "-i"])
    tmux_server.run("send-keys", "-t", pane_id, shlex.join(agent.argv), "Enter")
    pane = fm_deliver.attach(tmux_server.target(pane_id))
    until(lambda: pane.read().composer == "empty", "the composer")
    return pane


def let_the_shell_catch_up(pane, tmux_server, tmp_path):
    until(lambda: pane.read().activity == "gone", "the shell")
    address = pane.target.rpartition(":")[2]
    tmux_server.run("send-keys", "-t", address, "C-j", "touch done", "C-j")
    until((tmp_path / "done").exists, "the shell to read everything")


def test_a_hung_agent_that_is_killed_leaves_no_line_to_its_shell(
    agent, pane, tmux_server, tmp_path
):
    agent.stall()
    receipt = pane.send("Please do this:\ntouch ran\nand report.", timeout=0.4)
    agent.die()
    let_the_shell_catch_up(pane, tmux_server, tmp_path)
    assert not (tmp_path / "ran").exists()
    assert (receipt.outcome, fm_deliver.resolve(receipt.id).outcome) == ("unconfirmed", "failed")


def test_a_line_that_reached_the_shells_prompt_is_erased(agent, pane, tmux_server, tmp_path):
    agent.stall()
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(pane.send, "touch ran")
        until(lambda: "unconfirmed" in [each.outcome for each in fm_deliver.log()], "the paste")
        agent.die()
        assert (sending.result().outcome, sending.result().reason) == ("failed", "agent_gone")
    let_the_shell_catch_up(pane, tmux_server, tmp_path)
    assert not (tmp_path / "ran").exists()


def test_lines_that_a_shell_may_have_read_are_never_called_unsent(agent, pane):
    agent.on("before_key", "on", "before_paste", "die")
    receipt = pane.send("one\ntwo")
    assert (receipt.outcome, receipt.reason) == ("unconfirmed", "agent_gone")
    assert fm_deliver.resolve(receipt.id).outcome == "unconfirmed"


def test_nothing_is_typed_for_a_moment_after_a_persons_command():
    machine = Machine("Run the tests.", Terms(wait=9, timeout=9), {"model": harness()}, 0)
    assert machine.decide(pending("/quit"), 0) is None
    assert machine.decide(empty(), 0.5) is None
    assert machine.decide(empty(), 1.1).pieces == ("¬",)
