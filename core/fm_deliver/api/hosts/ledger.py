"""The requests that changed something on this host, so that a repeated one only gets the answer.

Each has a file, which is locked while the request runs. It is empty, then says `started`, and
then holds the answer too.
"""

import fcntl
import hashlib
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from fm_deliver.api.files import sync
from fm_deliver.api.hosts import wire
from fm_deliver.delivery.lock import unusable
from fm_deliver.model.errors import BackendError
from fm_deliver.model.reasons import Reason

_STARTED = b"started\n"
_KEPT_SECONDS = 7 * 86400
_PRUNED_EVERY = 3600


def once(
    state: Path, request: wire.Request, act: Callable[[], wire.Answer], *, resumable: bool
) -> wire.Answer:
    """Act, unless an earlier attempt did or still does. Raises only before it acts."""
    folder = state / "requests"
    with ExitStack() as stack:
        try:
            state.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            _prune(folder)
            subject = _digest(request.operation, request.arguments.get("id"))
            path = folder / f"{subject}-{_digest(request.id)}"
            file = stack.enter_context(path.open("a+b", buffering=0))
            fcntl.flock(file, fcntl.LOCK_EX)
            earlier = path.read_bytes()
            if not earlier:
                file.write(_STARTED)
                if not resumable:
                    sync(file.fileno())
        except OSError as error:
            raise unusable(folder, error.strerror) from error
        if earlier.endswith(b"\n") and isinstance(kept := wire.read_frame(earlier), wire.Answer):
            return kept
        if earlier and not resumable:
            detail = "fm-deliver was stopped half way. Look at the pane before you try again."
            cut = BackendError(Reason.INTERRUPTED, detail, maybe_written=True)
            return wire.Answer(fault=wire.Fault.of(cut))
        answer = act()
        if not (resumable and _quotes_the_agent(answer)):
            with suppress(OSError):
                file.write(wire.frame_line(answer))
        return answer


def under_way(state: Path, operation: str, id: str) -> bool:
    """Whether a request for that operation, with `id` as its argument, is running now."""
    for path in (state / "requests").glob(f"{_digest(operation, id)}-*"):
        with suppress(FileNotFoundError), path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
    return False


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _quotes_the_agent(answer: wire.Answer) -> bool:
    """A conversation stays out of our files. The next attempt collects the reply again."""
    return bool(getattr(answer.value, "reply", None))


def _prune(folder: Path) -> None:
    stamp, now = folder / "pruned", time.time()
    if stamp.exists() and now - stamp.stat().st_mtime < _PRUNED_EVERY:
        return
    stamp.touch()
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            if now - path.stat().st_mtime > _KEPT_SECONDS:
                path.unlink()
