"""Real agents in a real herdr, through what changes a pane's ids."""

import pytest

import fm_deliver
from tests.live.lab import Agent, Home
from tests.live.lab.waiting import wait_until
from tests.live.test_launch_and_relaunch import crash, history_after, launch
from tests.multiplexers import herdr
from tests.support.watch import running_watch

pytestmark = pytest.mark.herdr


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_a_move_a_handoff_and_a_relaunch_keep_the_name_and_all_that_is_stored(kind):
    with (
        Home() as home,
        Agent(kind, home) as agent,
        herdr.serve(home.run_dir, dict(home.env)) as running,
        home.as_user(**agent.env, HERDR_ENV="1", HERDR_SOCKET_PATH=running.server),
    ):
        pane, said = launch(agent, "ours"), ["word-first"]
        backend, address = pane.target.split(":", 1)
        assert (backend, history_after(agent, "ours", said[0])) == ("herdr", said)

        def shown():
            return f"{pane.peek()}\n{fm_deliver.queue_list('ours')}"

        with running_watch():
            for number, upheaval in enumerate(running.upheavals):
                pane.key("x")
                wait_until(lambda: pane.read().text == "x", "the draft")
                said.extend([f"word-stored-{number}", f"word-task-{number}"])
                assert fm_deliver.send("ours", said[-2], durable=True).outcome == "stored"
                assert fm_deliver.queue_add("ours", said[-1]).outcome == "stored"
                upheaval(address)
                fm_deliver.attach("ours").key("Backspace")
                wait_until(lambda: agent.model.times_received(said[-1]), "the task", show=shown)
                wait_until(lambda: not fm_deliver.queue_list("ours"), "its turn to end")

        for word in ("word-relaunched", "word-revived"):
            assert word == "word-relaunched" or crash(pane).ok
            result = pane.relaunch(resume=True)
            assert (result.outcome, result.name) == ("done", "ours"), (result, pane.peek())
            said.append(word)
            assert history_after(agent, "ours", word) == said
