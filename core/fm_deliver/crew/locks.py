"""firstmate's lock: a symbolic link to a fresh directory whose `pid` file names the holder."""

import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fm_deliver.model.capture import is_running
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.files import try_lock

WAIT_SECONDS = 5.0
_POLL_SECONDS = 0.01
_OWNERLESS_SECONDS = 2.0
_held: set[tuple[int, int, Path]] = set()


@contextmanager
def holding(inbox: Path, *, wait: float = WAIT_SECONDS) -> Iterator[None]:
    """Hold the inbox's `.seq.lock`, making the inbox if need be."""
    with holding_link(inbox / ".seq.lock", wait=wait):
        yield


@contextmanager
def holding_link(lock: Path, *, wait: float | None = None) -> Iterator[None]:
    """A thread may nest this."""
    wait = WAIT_SECONDS if wait is None else wait
    folder = Path(os.path.realpath(lock.parent))
    lock = folder / lock.name
    claim = (os.getpid(), threading.get_ident(), lock)
    if claim in _held:
        yield
        return
    deadline = time.monotonic() + wait
    with ExitStack() as stack:
        try:
            folder.mkdir(exist_ok=True)
            while not (_take(lock, stack) or _take_over(lock, stack)):
                if time.monotonic() >= deadline:
                    detail = (
                        f"Another program kept {lock} locked for {wait:g} s. Nothing was recorded."
                    )
                    raise Error(Reason.LOCKED, f"{detail} Try again.")
                time.sleep(_POLL_SECONDS)
        except OSError as error:
            raise Error(
                Reason.BAD_FILE,
                f"Can't lock {folder}: {error.strerror}. Nothing was recorded. Check that folder.",
            ) from error
        _held.add(claim)
        stack.callback(_held.discard, claim)
        yield


def holder(lock: Path) -> int | None:
    try:
        return int((lock / "pid").read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def _take(lock: Path, stack: ExitStack) -> bool:
    if os.path.lexists(lock):
        return False
    owner = Path(tempfile.mkdtemp(prefix=f"{lock.name}.owner.", dir=lock.parent))
    with ExitStack() as attempt:
        attempt.callback(_remove, lock, owner)
        (owner / "pid").write_text(f"{os.getpid()}\n")
        try:
            lock.symlink_to(owner)
        except FileExistsError:
            return False
        stack.push(attempt.pop_all())
    return True


def _take_over(lock: Path, stack: ExitStack) -> bool:
    """firstmate's scripts take turns at a dead lock by holding a second one, `.steal`."""
    if not _dead_owner(lock):
        return False
    turn = lock.with_name(f"{lock.name}.steal")
    with ExitStack() as stealing:
        # Our own writers also take turns in the kernel, so that only one at a time can
        # judge `.steal` dead. A second would remove the link that the first has just made.
        folder = os.open(lock.parent, os.O_RDONLY)
        stealing.callback(os.close, folder)
        if not try_lock(folder):
            return False
        if owner := _dead_owner(turn):
            _remove(turn, owner)
        if not _take(turn, stealing):
            return False
        if owner := _dead_owner(lock):
            _remove(lock, owner)
        return _take(lock, stack)


def _dead_owner(lock: Path) -> Path | None:
    try:
        age = time.time() - lock.lstat().st_mtime
        owner = lock.parent / lock.readlink()
    except FileNotFoundError:
        return None
    pid = holder(owner)
    dead = age > _OWNERLESS_SECONDS if pid is None else not is_running(pid)
    return owner if dead else None


def _remove(lock: Path, owner: Path) -> None:
    """A failure here must not undo a written record: the next writer takes the lock over."""
    with suppress(OSError):
        if lock.parent / lock.readlink() == owner:
            lock.unlink()
    if owner.parent == lock.parent and owner.name.startswith(f"{lock.name}.owner."):
        shutil.rmtree(owner, ignore_errors=True)
