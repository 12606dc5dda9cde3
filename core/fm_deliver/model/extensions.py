"""What a plugin can add besides backends and harnesses: names, duties and operations."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import replace

from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.request import Request


class Alias(Struct, frozen=True, kw_only=True):
    name: str
    """What `list` shows."""
    target: str
    """`BACKEND[@SERVER]:ADDRESS`."""
    harness: str | None = None
    host: str | None = None
    """The ssh destination of a pane on another machine."""
    variant: bool = False
    """The agent reads as `harness` but starts in another way, so a relaunch has to name one."""
    no_messages: str | None = None
    """Why `send` and `ask` are refused under this name. Other verbs still work."""
    check: Callable[[], None] | None = None
    """Called just before each write. It raises an `Error` if the name no longer holds."""
    wrap_send: Callable[[str, str, Callable[[str], Receipt]], Receipt] | None = None
    """With `no_messages`, it lets a plain `send` through. It gets the text, the message's id and a
    function that sends text, and gives the receipt."""
    interrupted: Callable[[], None] | None = None
    """Called once `interrupt` has left the agent idle. An `Error` from it is only a warning."""


def send_under(
    alias: Alias | None, request: Request, send: Callable[[Request], Receipt], *, asking: bool
) -> Receipt:
    """Call `send` as the name allows. The id still stands for the text that was given."""
    if alias is None or not alias.no_messages:
        return send(request)
    if alias.wrap_send is None or asking or request.durable or request.command:
        raise InputError(Reason.UNSUPPORTED, alias.no_messages)
    return alias.wrap_send(request.text, request.id, lambda text: send(replace(request, text=text)))


class Started(Struct, frozen=True, kw_only=True):
    """An agent that a launch or a relaunch has started."""

    names: tuple[str, ...] = ()
    """After a relaunch, the plugin's own aliases for that pane."""
    target: str
    host: str | None = None
    harness: str
    cwd: str
    model: str | None
    """None if fm-deliver did not choose it."""


class Duty(Protocol):
    def tick(self) -> None:
        """Start what is due, and return at once."""

    def finish(self) -> None:
        """Wait for the work that is under way, and start no more."""


class Operation(NamedTuple):
    function: str
    """`module:name`. It gets `setup` and the request's arguments by keyword, and returns what
    msgspec can encode.
    A function with the parameter `spent` gets the seconds since the request was first sent."""
    effect: Literal["reads", "resumable", "once"]
    """If the process on the host dies half way, only `resumable` changes are taken up again."""
