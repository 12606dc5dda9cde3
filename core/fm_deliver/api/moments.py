"""From a time as people type it to seconds since the epoch."""

import re
import time
from contextlib import suppress
from datetime import datetime, timedelta

from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason

Moment = str | datetime | timedelta | float

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_PART = r"([0-9]{1,9}(?:\.[0-9]+)?)([smhdw])"
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?"


def epoch_seconds(moment: Moment) -> float:
    """A length of time means that long ago. A date or time with no zone is local."""
    with suppress(ValueError, OverflowError, OSError):
        match moment:
            case timedelta():
                return time.time() - moment.total_seconds()
            case datetime():
                return moment.timestamp()
            case int() | float():
                return datetime.fromtimestamp(moment).timestamp()
            case str() if re.fullmatch(f"(?:{_PART})+", moment.strip()):
                parts = re.findall(_PART, moment)
                return time.time() - sum(float(count) * _SECONDS[unit] for count, unit in parts)
            case str() if re.fullmatch(_DATE, moment.strip()):
                return datetime.fromisoformat(moment.strip()).timestamp()
    raise InputError(
        Reason.BAD_ARGUMENT,
        f"{moment!r} is not a time. Give an age in s, m, h, d or w (2h, 1h30m), a date "
        "(2026-12-01), or a date and time (2026-12-01T09:30, 2026-12-01T09:30+01:00).",
    )
