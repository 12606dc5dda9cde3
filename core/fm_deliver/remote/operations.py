"""All that one host can ask of another. A new operation is a new row.

A function whose request has the argument `pane` gets that pane's `Endpoint` first. `Pane` calls
the same function for a pane on this machine.
"""

from collections.abc import Callable
from importlib import import_module
from operator import attrgetter
from typing import Any

from fm_deliver.model.extensions import Operation
from fm_deliver.places.setup import Setup

OPERATIONS = {
    "locate": Operation("fm_deliver.places.endpoint:target_of", "reads"),
    "full_target": Operation("fm_deliver.places.endpoint:key_of", "reads"),
    "peek": Operation("fm_deliver.places.endpoint:peek", "reads"),
    "key": Operation("fm_deliver.places.endpoint:press_unseen", "once"),
    "focus": Operation("fm_deliver.control.focus:focus", "resumable"),
    "read": Operation("fm_deliver.turns.tracker:read", "reads"),
    "reply": Operation("fm_deliver.control.reply:reply", "reads"),
    "transcript": Operation("fm_deliver.control.transcript:transcript", "reads"),
    "first_page": Operation("fm_deliver.control.transcript:first_page", "reads"),
    "next_page": Operation("fm_deliver.control.transcript:next_page", "reads"),
    "recall": Operation("fm_deliver.remote.server:recall", "reads"),
    "wait": Operation("fm_deliver.control.wait:wait", "reads"),
    "answer": Operation("fm_deliver.control.answer:answer", "once"),
    "interrupt": Operation("fm_deliver.control.interrupt:interrupt", "once"),
    "exit": Operation("fm_deliver.control.exit:exit_agent", "once"),
    "name": Operation("fm_deliver.api.naming:name_agent", "resumable"),
    "relaunch": Operation("fm_deliver.api.launch:relaunch", "once"),
    "remove": Operation("fm_deliver.control.remove:remove", "once"),
    "remove_target": Operation("fm_deliver.api.remove:remove", "once"),
    "launch": Operation("fm_deliver.api.launch:served_launch", "once"),
    "record": Operation("fm_deliver.api.captures:snapshot", "reads"),
    "send": Operation("fm_deliver.api.pane:served_send", "resumable"),
    "ask": Operation("fm_deliver.api.pane:served_ask", "resumable"),
    "resolve": Operation("fm_deliver.api.receipts:served_resolve", "resumable"),
    "cancel": Operation("fm_deliver.api.receipts:cancel", "resumable"),
    "queue_list": Operation("fm_deliver.api.queue:queue_list", "reads"),
    "queue_move": Operation("fm_deliver.api.queue:queue_move", "resumable"),
    "queue_pause": Operation("fm_deliver.control.queue:pause", "resumable"),
    "queue_resume": Operation("fm_deliver.control.queue:resume", "once"),
    "log": Operation("fm_deliver.api.receipts:log", "reads"),
    "stored_counts": Operation("fm_deliver.api.receipts:stored_counts", "reads"),
    "stored_text": Operation("fm_deliver.api.receipts:stored_text", "reads"),
    "watched": Operation("fm_deliver.api.receipts:watched", "reads"),
    "list": Operation("fm_deliver.fleet.listing:listing", "reads"),
    "broadcast": Operation("fm_deliver.fleet.broadcast:served", "resumable"),
}


def operation_named(name: str, setup: Setup | None = None) -> Operation | None:
    """Plugins are loaded only for a name that is not in the table."""
    if name in OPERATIONS:
        return OPERATIONS[name]
    offers = (setup or Setup()).registry.ask("register_operations", _checked)
    return next((table[name] for table in offers.values() if name in table), None)


def function_of(operation: Operation) -> Callable[..., Any]:
    module, _, path = operation.function.partition(":")
    function: Callable[..., Any] = attrgetter(path)(import_module(module))
    return function


def _checked(table: dict[str, Operation]) -> dict[str, Operation]:
    return {name: Operation(*row) for name, row in table.items()}
