"""Something that one host can ask of another."""

from typing import Literal, NamedTuple


class Operation(NamedTuple):
    function: str
    """`module:name`. It gets `setup` and the request's arguments by keyword, and returns what
    msgspec can encode. A method of `Pane` runs on the pane that the argument `pane` attaches.
    A function with the parameter `spent` gets the seconds since the request was first sent."""
    effect: Literal["reads", "resumable", "once"]
    """If the process on the host dies half way, only `resumable` changes are taken up again."""
