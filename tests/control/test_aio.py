"""`fm_deliver.aio` has every call, and a cancelled one leaves nothing behind."""

import asyncio
import inspect
import sys

import pytest

import fm_deliver
from fm_deliver import aio
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.waiting import is_called_off
from tests.support.waiting import until


def calls(owner):
    return {n: f for n, f in inspect.getmembers(owner, inspect.isfunction) if n[0] != "_"}


@pytest.mark.parametrize(("usual", "ours"), [(fm_deliver, aio), (fm_deliver.Pane, aio.Pane)])
def test_no_call_is_missing(usual, ours):
    assert not calls(usual).keys() - calls(ours).keys(), "Give each a line in aio.py."
    for name, function in calls(usual).items():
        twin = getattr(ours, name)
        gives = str(inspect.signature(function).return_annotation)
        is_kind = inspect.isasyncgenfunction if "Iterator" in gives else inspect.iscoroutinefunction
        assert twin.__wrapped__ is function
        assert is_kind(twin), name


async def cancelled(coroutine, once):
    task = asyncio.ensure_future(coroutine)
    await asyncio.to_thread(until, once, "the moment to cancel")
    assert not task.done(), task.result()
    task.cancel()
    await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


def test_it_asks_and_raises_as_the_usual_calls_do(agent):
    async def main():
        async with await aio.spawn(agent.argv) as pane:
            assert (await pane.send("hello")).ok
            assert (await pane.wait()).ok
            assert await pane.full_target() == pane.sync.full_target
        with pytest.raises(fm_deliver.Error):
            await aio.stored_text("unknown")

    asyncio.run(main())
    assert agent.messages() == ["hello"]


@pytest.mark.parametrize("how", [{}, {"durable": True}], ids=["plain", "durable"])
def test_a_cancelled_send_is_never_typed(agent, tmux_target, how):
    pane = aio.Pane(fm_deliver.attach(tmux_target))
    assert pane.sync.send("SLOW 99").ok
    send = pane.send("late", wait=99, when_busy="wait", id="late", **how)
    asyncio.run(cancelled(send, lambda: len(fm_deliver.log()) == 2))
    assert fm_deliver.queue_list() == []
    agent.release()
    assert pane.sync.ask("next").ok
    assert agent.messages() == ["SLOW 99", "next"]


def test_a_cancelled_send_takes_its_text_back(agent, tmux_target, monkeypatch):
    pane, paste = aio.Pane(fm_deliver.attach(tmux_target)), Endpoint.paste

    def paste_and_linger(*arguments):
        paste(*arguments)
        until(is_called_off, "the cancel")

    monkeypatch.setattr(Endpoint, "paste", paste_and_linger)
    asyncio.run(cancelled(pane.send("typed"), lambda: pane.sync.read().text == "typed"))
    assert (pane.sync.read().composer, agent.messages()) == ("empty", [])


def test_endless_calls_end_at_a_cancel_and_hold_up_no_others(tmp_path):
    async def first_event():
        return await anext(aio.follow_events())

    async def main():
        never = [sys.executable, "-c", "import time; time.sleep(999)"]
        endless = [aio.events(block=True) for _ in range(40)]
        endless += [
            first_event(),
            aio.watch(),
            aio.when(["touch", tmp_path / "ran"], succeeds=never),
        ]
        tasks = [asyncio.ensure_future(each) for each in endless]
        assert await aio.log() == []
        for task in tasks:
            assert task.cancel()
        await asyncio.wait(tasks)
        assert all(task.cancelled() for task in tasks)

    asyncio.run(main())
    assert not (tmp_path / "ran").exists()
