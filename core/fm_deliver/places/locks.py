"""Locks across processes and threads. A lock's file goes when its last holder lets go.

The kernel frees one when its holder has died, and so has any client that was writing for it.
"""

import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from fm_deliver.model.errors import Error, unusable
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import digest_of
from fm_deliver.places.waiting import looks
from fm_deliver.plugin.files import try_lock
from fm_deliver.plugin.programs import HELD_LOCKS

_TURN_SECONDS = 10
_WATCH = "a watch"


def pane_lock(key: str, deadline: float) -> AbstractContextManager[None]:
    """The lock belongs to the pane, so it is in a place that no variable or setting moves."""
    folder = Path(f"/tmp/fm-deliver-{os.getuid()}")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        facts = folder.lstat()
    except OSError as error:
        detail = f"Can't make {folder}, for the pane's lock: {error.strerror}. Fix that."
        raise Error(Reason.ACCESS_DENIED, detail) from error
    if facts.st_uid != os.getuid() or not stat.S_ISDIR(facts.st_mode):
        raise Error(
            Reason.ACCESS_DENIED,
            f"{folder} is not a folder that you own. Remove it, or ask its owner to.",
        )
    return lock(folder, key, deadline, stoppable=True)


@contextmanager
def lock(state: Path, name: str, deadline: float, *, stoppable: bool = False) -> Iterator[None]:
    """Hold the lock called `name`, or raise `locked` at `deadline`, by `time.monotonic`."""
    with _held(_path(state, name), fcntl.LOCK_EX, name, deadline, stoppable) as descriptor:
        outer = HELD_LOCKS.set((*HELD_LOCKS.get(), descriptor))
        try:
            yield
        finally:
            HELD_LOCKS.reset(outer)


def present(state: Path, name: str) -> AbstractContextManager[int]:
    """Any number may be present under one name."""
    return _held(_path(state, name), fcntl.LOCK_SH, name, time.monotonic() + _TURN_SECONDS, False)


def is_present(state: Path, name: str) -> bool:
    """False also if that can't be told."""
    path = _path(state, name)
    # Two who asked at once would take each other for being present.
    turn = lock(state, f"the question after {name}", time.monotonic() + _TURN_SECONDS)
    with suppress(Error, OSError), path.open("rb") as file, turn:
        free = try_lock(file.fileno())
        fcntl.flock(file, fcntl.LOCK_UN)
        return not free
    return False


def going_ahead(pane: str) -> str:
    """Nothing that is stored for the pane goes in while somebody is present under this name."""
    return f"going ahead of the queue of {pane}"


def watching(state: Path) -> AbstractContextManager[int]:
    return present(state, _WATCH)


def is_watched(state: Path) -> bool:
    return is_present(state, _WATCH)


def _path(state: Path, name: str) -> Path:
    return state / "locks" / digest_of(name)[:32]


@contextmanager
def _held(path: Path, kind: int, name: str, deadline: float, stoppable: bool) -> Iterator[int]:
    for _ in looks(0.02, stoppable=stoppable):
        if (descriptor := _take(path, kind)) is not None:
            break
        if time.monotonic() >= deadline:
            detail = f"Another fm-deliver command is still using {name}. Try again, or wait longer."
            raise Error(Reason.LOCKED, detail)
    assert descriptor is not None
    try:
        yield descriptor
    finally:
        with suppress(OSError):
            if try_lock(descriptor) and os.path.samestat(os.fstat(descriptor), path.stat()):
                path.unlink()
        # Closing alone would leave it with whatever has inherited the descriptor.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def _take(path: Path, kind: int) -> int | None:
    """None while another holds it."""
    while True:
        try:
            if not path.parent.is_dir():
                path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.parent.mkdir(exist_ok=True)
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise unusable(path.parent.parent, error) from error
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        if os.fstat(descriptor).st_nlink:
            return descriptor
        os.close(descriptor)  # Its last holder has removed it meanwhile.
