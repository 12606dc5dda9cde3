"""One base exception, split by whose fault it was."""

import errno
from pathlib import Path
from typing import Literal

from fm_deliver.model.reasons import Reason

_PASSING = {
    Reason.BACKEND_TIMEOUT,
    Reason.HOST_UNREACHABLE,
    Reason.INTERRUPTED,
    Reason.LOCKED,
    Reason.WRITE_REFUSED,
}


class Error(Exception):
    """Carries a `reason` for programs, and one line for people that says what to do next."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return self.detail

    @property
    def outcome(self) -> Literal["failed", "unconfirmed", "deferred"]:
        return "deferred" if self.reason in _PASSING else "failed"


class NotNowError(Error):
    """A refusal that may not hold later, whatever its reason."""

    @property
    def outcome(self) -> Literal["deferred"]:
        return "deferred"


class InputError(Error):
    """The caller's message, target, key or file can't be used."""


class ConfigError(Error):
    """The user's config or harness override is malformed."""


class PluginError(Error):
    """A plugin failed to load or broke its contract."""


class JournalError(Error):
    """The state folder can't be used."""


class BackendError(Error):
    """A multiplexer failed. After a write, `maybe_written` is false only if nothing went in."""

    def __init__(self, reason: Reason, detail: str, *, maybe_written: bool = False) -> None:
        super().__init__(reason, detail)
        self.maybe_written = maybe_written

    @property
    def outcome(self) -> Literal["failed", "unconfirmed", "deferred"]:
        return "unconfirmed" if self.maybe_written else super().outcome


class DiskFullError(JournalError):
    """It may be usable again in a moment."""


def unusable(path: Path, cause: object) -> JournalError:
    full = isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT)
    words = "the disk is full" if full else getattr(cause, "strerror", cause)
    return (DiskFullError if full else JournalError)(
        Reason.JOURNAL_UNUSABLE,
        f"Can't use {path}: {words}. Fix that, or point XDG_STATE_HOME at another folder.",
    )
