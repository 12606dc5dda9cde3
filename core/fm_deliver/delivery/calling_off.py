"""What Ctrl-C is to a command, for a call that runs in a thread.

It is heeded only between looks, and never from a message's first write to its receipt.
"""

from contextvars import ContextVar
from typing import TYPE_CHECKING

from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason

if TYPE_CHECKING:
    from threading import Event

CALLED_OFF: ContextVar["Event | None"] = ContextVar("called_off", default=None)


def stop_if_called_off() -> None:
    called_off = CALLED_OFF.get()
    if called_off and called_off.is_set():
        raise Error(Reason.INTERRUPTED, "The call was cancelled.")
