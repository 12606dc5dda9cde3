"""All that one host can ask of another. A new operation is a new row."""

from typing import Literal, NamedTuple


class Operation(NamedTuple):
    function: str
    """`module:name`. It gets `setup` and the request's arguments by keyword, and returns what
    msgspec can encode. A method of `Pane` runs on the pane that the argument `pane` attaches.
    A function with the parameter `spent` gets the seconds since the request was first sent."""
    effect: Literal["reads", "resumable", "once"]
    """If the process on the host dies half way, only `resumable` changes are taken up again."""


OPERATIONS = {
    "locate": Operation("fm_deliver.api.hosts.served:locate", "reads"),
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
