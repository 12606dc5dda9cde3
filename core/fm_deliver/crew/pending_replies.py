"""The record from which firstmate's watcher knows that a secondmate owes a reply.

The sender makes it, notes the attempt in a side file, and then confirms or discards it.
The watcher does the rest.
"""

import os
import re
import time
from contextlib import AbstractContextManager, suppress

from fm_deliver.crew.home import Home
from fm_deliver.crew.locks import holding_link
from fm_deliver.crew.records import read_fields, write_fields
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason

_GRACE_SECONDS = "120"
_LONGEST_SUMMARY = 120
_OPEN = ("awaiting_report", "recovery_sending", "recovery_sent")
_ZERO = ("turn_seen_busy", "recovery_turn_seen_busy", "wrong_home_hits")
_EMPTY = (
    *("delivered_epoch", "parent_status_scan_signature", "request_turn_completed_epoch"),
    *("recovery_attempted_epoch", "recovery_sender_pid", "recovery_sender_identity"),
    *("recovery_sent_epoch", "recovery_delivery_outcome", "recovery_turn_completed_epoch"),
    *("escalated_epoch", "resolved_epoch", "resolved_via"),
    *("wrong_home_sightings", "wrong_home_scan_signature"),
)


class PendingReply:
    """`corr` is 16 hex digits. Each step may be repeated, and raises only `Error`."""

    def __init__(self, home: Home, task_id: str, corr: str) -> None:
        self._home, self._task_id, self.corr = home, task_id, corr
        self._record = home.state / "pending-replies" / corr
        self._attempt = self._record.with_name(f".delivery-confirmed-{corr}")

    def is_open(self) -> bool:
        fields = read_fields(self._record) or {}
        return fields.get("task_id") == self._task_id and fields.get("phase") in _OPEN

    def prepare(self, request: str) -> bool:
        """Before the send. Says whether the record is new."""
        with self._locked():
            fields = read_fields(self._record)
            if fields is None:
                self._create(request)
            if not ((fields or {}).get("delivered_epoch") or self._attempt.exists()):
                write_fields(self._attempt, {"attempted": _now()}, new=True)
        return fields is None

    def confirm(self, request: str) -> None:
        """The watcher finishes this from the side file, if we get no further than that."""
        with self._locked():
            self.prepare(request)  # Another sender with the same id may have discarded it.
            fields, now = read_fields(self._record) or {}, _now()
            if not fields.get("delivered_epoch"):
                write_fields(self._attempt, {"attempted": None, "confirmed": now})
                found = fields.get("phase") == "delivery_unknown"
                phase = {"phase": "awaiting_report"} if found else {}
                write_fields(self._record, {"delivered_epoch": now, **phase})
            with suppress(OSError):
                self._attempt.unlink()

    def doubt(self) -> None:
        with self._locked():
            fields = read_fields(self._record) or {}
            if fields.get("phase") == "awaiting_report" and not fields.get("delivered_epoch"):
                write_fields(self._record, {"phase": "delivery_unknown"})

    def discard(self) -> None:
        with self._locked(), suppress(OSError):
            if not (read_fields(self._record) or {}).get("delivered_epoch"):
                self._attempt.unlink(missing_ok=True)
                self._record.unlink()

    def _locked(self) -> AbstractContextManager[None]:
        """The watcher holds this while it settles the record."""
        return holding_link(self._home.state / f".pending-reply-{self.corr}.lock")

    def _create(self, request: str) -> None:
        folder = self._record.parent
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            detail = f"Can't make {folder}: {error.strerror}. Fix that, and send again."
            raise InputError(Reason.BAD_FILE, detail) from error
        grace = os.environ.get("FM_PENDING_REPLY_GRACE_SECS", "")
        fields = {
            "schema": "fm-pending-reply.v1",
            "corr_id": self.corr,
            "task_id": self._task_id,
            "parent_home": str(self._home.root),
            "parent_status": str(self._home.path(self._task_id, ".status")),
            "request_summary": _summary(request),
            "created_epoch": _now(),
            "phase": "awaiting_report",
            "grace_secs": grace if re.fullmatch("[0-9]+", grace) else _GRACE_SECONDS,
        }
        blank = dict.fromkeys(_ZERO, "0") | dict.fromkeys(_EMPTY, "")
        write_fields(self._record, fields | blank, new=True)


def _summary(request: str) -> str:
    line = re.sub("[^ -~]", "", re.sub("[\t\n]", " ", request)).strip()
    return line if len(line) <= _LONGEST_SUMMARY else f"{line[: _LONGEST_SUMMARY - 3]}..."


def _now() -> str:
    return str(int(time.time()))
