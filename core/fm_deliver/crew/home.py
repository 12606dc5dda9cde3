"""A firstmate home, and the only way from a task's id to one of its files."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from fm_deliver.crew.locks import holder
from fm_deliver.model.capture import is_running
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.files import anchored

_TASK_ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,127}")
_STALE_SECONDS = 300


def is_task_id(word: str) -> bool:
    return bool(_TASK_ID.fullmatch(word)) and ".." not in word


@dataclass(frozen=True)
class Home:
    root: Path
    state: Path

    @classmethod
    def at(cls, root: str | os.PathLike[str]) -> "Home":
        folder = Path(anchored(root))
        return cls(folder, folder / "state")

    @classmethod
    def from_env(cls) -> "Home | None":
        if not (root := os.environ.get("FM_HOME")):
            return None
        home, override = cls.at(root), os.environ.get("FM_STATE_OVERRIDE")
        return cls(home.root, Path(anchored(override))) if override else home

    def path(self, task_id: str, suffix: str) -> Path:
        """`suffix` includes its dot, as in `.meta`."""
        if not is_task_id(task_id):
            raise InputError(
                Reason.BAD_TARGET,
                f"{task_id!r} can't be a task id. Give up to 128 ASCII letters, digits, _ - or "
                "single dots, with no dot or dash first.",
            )
        return self.state / f"{task_id}{suffix}"

    def record_lock(self, task_id: str) -> Path:
        """firstmate's scripts hold this while they rewrite the task's record or retire it."""
        return self.state / f".meta-{self.path(task_id, '.lock').name}"


def warning(home: Home) -> str | None:
    """One line if supervision is down while tasks are in flight. It never raises."""
    try:
        trouble = _trouble(home) if any(home.state.glob("[!.]*.meta")) else None
    except OSError as error:
        return f"Can't check on firstmate's watcher: {error.filename}: {error.strerror}."
    return trouble and f"firstmate's watcher is down: {trouble}. Restart it. Sends still work."


def _trouble(home: Home) -> str | None:
    # A free lock is no alarm: under some agents the watcher lets go between cycles.
    lock = home.state / ".watch.lock"
    pid = holder(lock)
    if pid is not None and not is_running(pid) and holder(lock) == pid:
        return f"its lock is held by process {pid}, which has ended"
    try:
        age = time.time() - (home.state / ".last-watcher-beat").stat().st_mtime
    except FileNotFoundError:
        return "it has written no heartbeat"
    return f"its last heartbeat was {age:.0f} s ago" if age > _STALE_SECONDS else None


def watcher_warning() -> str | None:
    return warning(home) if (home := Home.from_env()) else None
