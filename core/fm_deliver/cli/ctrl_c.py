"""The command line imports this first, so that Ctrl-C shows no traceback even while it loads.

Until the hooks are set, it imports only what Python has loaded already.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType

_earlier_uncaught, _earlier_unraisable = sys.excepthook, sys.unraisablehook


def die() -> None:
    """Dying of the signal lets a calling shell loop stop too."""
    import signal

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.kill(os.getpid(), signal.SIGINT)


def _uncaught(
    kind: type[BaseException], error: BaseException, trace: "TracebackType | None"
) -> None:
    # Python 3.11 wraps one that comes while a class is being made.
    if isinstance(error, KeyboardInterrupt) or isinstance(error.__cause__, KeyboardInterrupt):
        die()
    _earlier_uncaught(kind, error, trace)


def _unraisable(lost: "sys.UnraisableHookArgs") -> None:
    """Python can't raise one that comes in a finaliser, and would go on as if it hadn't come."""
    if isinstance(lost.exc_value, KeyboardInterrupt):
        die()
    _earlier_unraisable(lost)


sys.excepthook, sys.unraisablehook = _uncaught, _unraisable
