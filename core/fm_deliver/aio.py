"""The same calls as coroutines. Each runs the usual code in a thread of its own.

A cancel calls that code off at once. `CancelledError` comes only when it has tidied up, so by then
it has taken back what it typed, and it types nothing later.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import suppress
from contextvars import copy_context
from functools import partial, wraps
from inspect import signature
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import fm_deliver as sync
from fm_deliver.places.waiting import CALLED_OFF, Recall

P = ParamSpec("P")
T = TypeVar("T")
_Coroutine = Coroutine[Any, Any, T]
_END: Any = object()


class _Call(asyncio.Future[T]):
    """It declines a cancel, so its task waits on, and gets `CancelledError` afterwards."""

    def __init__(self, work: Callable[[], T], stop: threading.Event | None) -> None:
        super().__init__()
        self._recall, self._stop = Recall(), stop
        # Not the loop's executor, in which a few long waits would hold up every other call.
        threading.Thread(target=copy_context().run, args=(self._run, work)).start()

    def cancel(self, msg: object = None) -> bool:
        self._recall.set()
        if self._stop and not self.done():
            self._stop.set()
        return False

    def _run(self, work: Callable[[], T]) -> None:
        CALLED_OFF.set(self._recall)
        try:
            settle = partial(self.set_result, work())
        except BaseException as error:
            settle = partial(self.set_exception, error)
        with suppress(RuntimeError):  # The loop has closed.
            self.get_loop().call_soon_threadsafe(settle)


def _bound(
    function: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Callable[[], T], threading.Event | None]:
    """The call, and the event that ends it, if it is one that runs until it is stopped."""
    given: dict[str, Any] = {name: _plain(value) for name, value in kwargs.items()}
    if "stop" in signature(function).parameters:
        given["stop"] = given.get("stop") or threading.Event()
    return partial(function, *map(_plain, args), **given), given.get("stop")


def _plain(value: object) -> object:
    return value.sync if isinstance(value, Pane) else value


def _coroutine(function: Callable[P, T]) -> Callable[P, _Coroutine[T]]:
    @wraps(function)
    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return await _Call(*_bound(function, args, kwargs))

    return call


def _iterator(function: Callable[P, Iterator[T]]) -> Callable[P, AsyncIterator[T]]:
    @wraps(function)
    async def iterate(*args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        start, stop = _bound(function, args, kwargs)
        items = await _Call(start, stop)
        while (item := await _Call(partial(next, items, _END), stop)) is not _END:
            yield item

    return iterate


def _giving_pane(function: Callable[P, sync.Pane]) -> Callable[P, _Coroutine["Pane"]]:
    @wraps(function)
    async def call(*args: P.args, **kwargs: P.kwargs) -> Pane:
        running = _Call(*_bound(function, args, kwargs))
        try:
            return Pane(await running)
        except asyncio.CancelledError:
            if running.done() and running.exception() is None:
                await Pane(running.result()).close()  # Nobody else could end a spawned agent.
            raise

    return call


def _giving_panes(function: Callable[P, list[sync.Pane]]) -> Callable[P, _Coroutine[list["Pane"]]]:
    @wraps(function)
    async def call(*args: P.args, **kwargs: P.kwargs) -> list[Pane]:
        return [Pane(each) for each in await _Call(*_bound(function, args, kwargs))]

    return call


def _method(
    method: Callable[Concatenate[sync.Pane, P], T],
) -> Callable[Concatenate["Pane", P], _Coroutine[T]]:
    return _coroutine(method)  # type: ignore[arg-type]


def _iterating_method(
    method: Callable[Concatenate[sync.Pane, P], Iterator[T]],
) -> Callable[Concatenate["Pane", P], AsyncIterator[T]]:
    return _iterator(method)  # type: ignore[arg-type]


class Pane:
    """As `fm_deliver.Pane`, with coroutines for methods. Several tasks may use it."""

    def __init__(self, pane: sync.Pane) -> None:
        self.sync = pane
        """The same pane, for code that blocks."""
        self.host, self.launched = pane.host, pane.launched

    @property
    def target(self) -> str:
        return self.sync.target

    async def full_target(self) -> str:
        """A coroutine here, because it may ask another host."""
        return await _Call(lambda: self.sync.full_target, None)

    answer = _method(sync.Pane.answer)
    ask = _method(sync.Pane.ask)
    close = _method(sync.Pane.close)
    exit = _method(sync.Pane.exit)
    focus = _method(sync.Pane.focus)
    follow_transcript = _iterating_method(sync.Pane.follow_transcript)
    interrupt = _method(sync.Pane.interrupt)
    key = _method(sync.Pane.key)
    name = _method(sync.Pane.name)
    peek = _method(sync.Pane.peek)
    queue_pause = _method(sync.Pane.queue_pause)
    queue_resume = _method(sync.Pane.queue_resume)
    read = _method(sync.Pane.read)
    relaunch = _method(sync.Pane.relaunch)
    remove = _method(sync.Pane.remove)
    reply = _method(sync.Pane.reply)
    send = _method(sync.Pane.send)
    transcript = _method(sync.Pane.transcript)
    wait = _method(sync.Pane.wait)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pane) and self.sync == other.sync

    def __hash__(self) -> int:
        return hash(self.sync)

    def __repr__(self) -> str:
        return repr(self.sync).replace("<", "<aio.", 1)


attach = _giving_pane(sync.attach)
launch = _giving_pane(sync.launch)
spawn = _giving_pane(sync.spawn)
panes = _giving_panes(sync.panes)
follow_events = _iterator(sync.follow_events)

acknowledge = _coroutine(sync.acknowledge)
ask = _coroutine(sync.ask)
broadcast = _coroutine(sync.broadcast)
cancel = _coroutine(sync.cancel)
classify = _coroutine(sync.classify)
decisions = _coroutine(sync.decisions)
doctor = _coroutine(sync.doctor)
events = _coroutine(sync.events)
focus_next = _coroutine(sync.focus_next)
log = _coroutine(sync.log)
name = _coroutine(sync.name)
overview = _coroutine(sync.overview)
queue_add = _coroutine(sync.queue_add)
queue_list = _coroutine(sync.queue_list)
queue_move = _coroutine(sync.queue_move)
queue_pause = _coroutine(sync.queue_pause)
queue_resume = _coroutine(sync.queue_resume)
record = _coroutine(sync.record)
remove = _coroutine(sync.remove)
resolve = _coroutine(sync.resolve)
send = _coroutine(sync.send)
stored_counts = _coroutine(sync.stored_counts)
stored_text = _coroutine(sync.stored_text)
wait = _coroutine(sync.wait)
watch = _coroutine(sync.watch)
when = _coroutine(sync.when)
