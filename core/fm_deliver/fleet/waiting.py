"""One wait for several agents."""

import threading
from collections.abc import Iterable
from functools import partial

from msgspec.structs import asdict

from fm_deliver.api.pane import Pane, attach
from fm_deliver.model.errors import InputError
from fm_deliver.model.reading import Until
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import Waited
from fm_deliver.places.find import find
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import CALLED_OFF, is_called_off, looks
from fm_deliver.plugin.calls import Call


def wait(
    targets: str | Iterable[str],
    until: Until = "idle",
    *,
    any: bool = False,
    timeout: float | None = None,
    harness: str | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> list[Waited]:
    """Wait for several agents at once. The results are in the order of `targets`.

    With `any`, it stops when one agent is in that state, and returns only those that are. If none
    gets there, it returns every result. With several targets, one that can't be found raises at
    once.
    """
    setup = setup or Setup()
    words = [targets] if isinstance(targets, str) else list(targets)
    panes: dict[Pane, str] = {}
    for word in words:
        if host is not None and len(words) > 1:  # Else `any` would hide a mistyped target.
            pane = attach(word, harness=harness, host=host, setup=setup)
        else:
            pane = Pane(find(setup, word, harness, host))
        panes.setdefault(pane, word)
    if not panes:
        raise InputError(Reason.BAD_ARGUMENT, "Give at least one target.")

    def waited(pane: Pane) -> Waited:
        return Waited(**asdict(pane.wait(until, timeout=timeout)), given=panes[pane])

    if len(panes) == 1:
        return [waited(pane) for pane in panes]
    enough = threading.Event()

    def wait_for(pane: Pane) -> Waited:
        CALLED_OFF.set(enough)
        result = waited(pane)
        if any and result.ok:
            enough.set()
        return result

    try:
        calls = [Call(partial(wait_for, pane)) for pane in panes]
        for _ in looks(stoppable=False):
            if is_called_off() or all(not call.running for call in calls):
                break
    finally:
        enough.set()
    results = [call.result() for call in calls]
    reached = [result for result in results if result.ok]
    return reached if any and reached else results
