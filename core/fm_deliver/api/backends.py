"""Asking several backends at once, so that a slow one holds up no other."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.calls import Call
from fm_deliver.plugin.registry import Registry

Answer = TypeVar("Answer")

NOT_RUNNING = (Reason.NO_SERVER, Reason.BACKEND_MISSING)


def ask_each(names: Iterable[str], question: Callable[[str], Answer]) -> dict[str, Answer]:
    calls = {name: Call(partial(question, name)) for name in names}
    return {name: call.result() for name, call in calls.items()}


def worth_reporting(registry: Registry, name: str, error: Error) -> bool:
    """Whether a running server failed. A broken plugin is only noted as skipped."""
    if error.reason is Reason.BAD_PLUGIN:
        registry.pass_over(name, error.detail)
        return False
    return error.reason not in NOT_RUNNING
