"""Lengths of time as people write them."""

import re

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_PART = r"([0-9]{1,9}(?:\.[0-9]+)?)([smhdw])"


def seconds_in(text: str) -> float | None:
    """For text such as `30s` or `1h30m`. None for any other, and for a number with no unit."""
    if not re.fullmatch(f"(?:{_PART})+", text.strip()):
        return None
    return sum(float(count) * _SECONDS[unit] for count, unit in re.findall(_PART, text))
