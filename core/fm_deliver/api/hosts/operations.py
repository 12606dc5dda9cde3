"""All that one host can ask of another. A new operation is a new row."""

from typing import TYPE_CHECKING

from fm_deliver.model.operation import Operation

if TYPE_CHECKING:
    from fm_deliver.api.setup import Setup

OPERATIONS = {
    "locate": Operation("fm_deliver.api.hosts.served:locate", "reads"),
    "full_target": Operation("fm_deliver.api.hosts.served:full_target", "reads"),
    "read": Operation("fm_deliver.api.pane:Pane.read", "reads"),
    "peek": Operation("fm_deliver.api.pane:Pane.peek", "reads"),
    "wait": Operation("fm_deliver.api.hosts.served:wait", "reads"),
    "list": Operation("fm_deliver.api.listing:listing", "reads"),
    "log": Operation("fm_deliver.api.messages:log", "reads"),
    "record": Operation("fm_deliver.api.recording:snapshot", "reads"),
    "stored_counts": Operation("fm_deliver.api.stored:stored_counts", "reads"),
    "stored_text": Operation("fm_deliver.api.stored:stored_text", "reads"),
    "watched": Operation("fm_deliver.api.hosts.served:watched", "reads"),
    "send": Operation("fm_deliver.api.messages:send", "resumable"),
    "broadcast": Operation("fm_deliver.fleet.broadcast:served", "resumable"),
    "ask": Operation("fm_deliver.api.hosts.served:ask", "resumable"),
    "resolve": Operation("fm_deliver.api.hosts.served:resolve", "resumable"),
    "cancel": Operation("fm_deliver.api.stored:cancel", "resumable"),
    "key": Operation("fm_deliver.api.hosts.served:key", "once"),
    "answer": Operation("fm_deliver.api.pane:Pane.answer", "once"),
    "interrupt": Operation("fm_deliver.api.pane:Pane.interrupt", "once"),
    "exit": Operation("fm_deliver.api.pane:Pane.exit", "once"),
    "launch": Operation("fm_deliver.api.hosts.served:launch", "once"),
    "relaunch": Operation("fm_deliver.api.pane:Pane.relaunch", "once"),
}


def operation_named(name: str, setup: "Setup | None" = None) -> Operation | None:
    """Plugins are loaded only for a name that is not in the table."""
    if name in OPERATIONS:
        return OPERATIONS[name]
    from fm_deliver.api.setup import Setup

    offers = (setup or Setup()).registry.ask("register_operations", _checked)
    return next((table[name] for table in offers.values() if name in table), None)


def _checked(table: dict[str, Operation]) -> dict[str, Operation]:
    return {name: Operation(*row) for name, row in table.items()}
