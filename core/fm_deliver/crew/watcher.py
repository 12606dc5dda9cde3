"""Whether firstmate's own watcher is still supervising the home."""

import time

from fm_deliver.crew.home import Home
from fm_deliver.crew.seq_lock import holder, is_running

_STALE_SECONDS = 300


def warning(home: Home) -> str | None:
    """One line if supervision is down while tasks are in flight. It never raises."""
    try:
        trouble = _trouble(home) if any(home.state.glob("[!.]*.meta")) else None
    except OSError as error:
        return f"Can't check on firstmate's watcher: {error.filename}: {error.strerror}."
    return trouble and f"firstmate's watcher is down: {trouble}. Restart it. The send goes ahead."


def _trouble(home: Home) -> str | None:
    # A free lock is no alarm: under some agents the watcher lets go between cycles.
    lock = home.state / ".watch.lock"
    pid = holder(lock)
    if pid is not None and not is_running(pid) and holder(lock) == pid:
        return f"its lock is held by process {pid}, which has ended"
    try:
        age = time.time() - (home.state / ".last-watcher-beat").stat().st_mtime
    except FileNotFoundError:
        return "it has left no beat"
    return f"its last beat was {age:.0f} s ago" if age > _STALE_SECONDS else None
