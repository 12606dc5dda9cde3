"""Whether a `watch` is running. Each holds a shared lock, which the kernel frees at its death."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fm_deliver.delivery.lock import lock, unusable
from fm_deliver.model.errors import Error

_TURN_SECONDS = 10


@contextmanager
def watching(state: Path) -> Iterator[None]:
    with _turn(state):
        descriptor = _open(state)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
    try:
        yield
    finally:
        os.close(descriptor)


def is_watched(state: Path) -> bool:
    """False also if that can't be told."""
    try:
        with _turn(state), os.fdopen(_open(state)) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except Error:
        pass
    return False


@contextmanager
def _turn(state: Path) -> Iterator[None]:
    """Two who asked at once would take each other for a watch."""
    with lock(state, "the list of watches", time.monotonic() + _TURN_SECONDS):
        yield


def _open(state: Path) -> int:
    try:
        return os.open(state / "locks" / "watch", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise unusable(state, error.strerror) from error
