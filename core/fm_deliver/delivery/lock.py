"""Locks across processes and threads.

The kernel frees one when its holder has died, and so has any client that was writing for it.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fm_deliver.delivery.calling_off import stop_if_called_off
from fm_deliver.delivery.digests import sha256
from fm_deliver.delivery.polling import pause
from fm_deliver.model.errors import Error, JournalError
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.programs import HELD_LOCKS


@contextmanager
def lock(state: Path, name: str, deadline: float, *, may_call_off: bool = False) -> Iterator[None]:
    """Hold the lock called `name`, or raise `locked` at `deadline`, by `time.monotonic`."""
    path = state / "locks" / sha256(name.encode(errors="surrogatepass"))[:32]
    try:
        if not path.parent.is_dir():
            state.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise unusable(state, error.strerror) from error
    outer = HELD_LOCKS.get()
    try:
        started = time.monotonic()
        while not try_lock(descriptor):
            if time.monotonic() >= deadline:
                raise Error(
                    Reason.LOCKED, f"Another sender still holds {name}. Try again, or wait longer."
                )
            if may_call_off:
                stop_if_called_off()
            pause(started, longest=0.02)
        HELD_LOCKS.set((*outer, descriptor))
        yield
    finally:
        HELD_LOCKS.set(outer)
        # Closing alone would leave it with whatever has inherited the descriptor.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def unusable(path: Path, cause: object) -> JournalError:
    return JournalError(
        Reason.JOURNAL_UNUSABLE,
        f"Can't use {path}: {cause}. Mend that, or point XDG_STATE_HOME at another folder.",
    )


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
