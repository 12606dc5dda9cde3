"""A cancel of the coroutines that start, stop and interrupt an agent."""

import asyncio
import threading

import pytest

import fm_deliver
from fm_deliver import aio
from fm_deliver.control import shell
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.waiting import is_called_off
from tests.support.waiting import until


@pytest.fixture
def cancel_after(monkeypatch):
    """Runs a coroutine, and cancels it just after its first call of `owner.step`."""

    def run(owner, step, coroutine):
        reached, usual = threading.Event(), getattr(owner, step)

        def linger(*args, **kwargs):
            result = usual(*args, **kwargs)
            if not reached.is_set():
                reached.set()
                until(is_called_off, "the cancel")
            return result

        async def main():
            task = asyncio.ensure_future(coroutine)
            await asyncio.to_thread(until, reached.is_set, "the moment to cancel")
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task

        monkeypatch.setattr(owner, step, linger)
        asyncio.run(main())

    return run


def assert_only_the_next_message_arrives(pupil, *earlier):
    pane = fm_deliver.attach("api")
    until(lambda: pane.read().composer == "empty", "an empty composer")
    assert pane.ask("next").ok
    assert (pupil.messages, fm_deliver.queue_list()) == ([*earlier, "next"], [])


@pytest.mark.parametrize("step", [(shell.StartScript, "write"), (Endpoint, "paste")])
def test_a_launched_agent_runs_without_its_message(pupil, cancel_after, step):
    cancel_after(*step, aio.launch("practice", name="api", message="late"))
    assert_only_the_next_message_arrives(pupil)


@pytest.mark.parametrize("verb", ["exit", "relaunch", "remove"])
def test_the_exit_command_is_taken_back(pupil, cancel_after, verb):
    pane = aio.Pane(fm_deliver.launch("practice", name="api"))
    cancel_after(Endpoint, "paste", getattr(pane, verb)())
    assert pane.sync.read().composer == "empty"
    assert_only_the_next_message_arrives(pupil)
    assert pupil.running == pupil.starts[:1]


def test_a_relaunch_past_the_stop_starts_the_agent_without_its_message(pupil, cancel_after):
    pane = aio.Pane(fm_deliver.launch("practice", name="api"))
    cancel_after(shell, "_idle_shell", pane.relaunch(message="late"))
    assert_only_the_next_message_arrives(pupil)
    assert pupil.running == pupil.starts[1:]


@pytest.mark.parametrize("step", ["press", "paste"])
def test_an_interrupts_message_does_not_follow(pupil, cancel_after, step):
    pane = aio.Pane(fm_deliver.launch("practice", name="api", message="SLOW 99"))
    assert pane.sync.wait("busy").ok
    cancel_after(Endpoint, step, pane.interrupt(message="late"))
    assert_only_the_next_message_arrives(pupil, "SLOW 99")
