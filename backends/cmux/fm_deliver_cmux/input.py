"""The requests that press keys."""

import re
from collections.abc import Sequence
from itertools import groupby

from fm_deliver.plugin import BackendError, Reason

Request = tuple[str, dict[str, object]]

_NAMED = re.compile(r"Enter|Escape|Tab|Backspace|Delete|Space|Up|Down|Left|Right|Home|End|Page.+")
_MODIFIERS = {"C": "ctrl", "M": "alt", "S": "shift"}


def pressing(keys: Sequence[str]) -> list[Request]:
    """`surface.send_key` has no plain characters, and `surface.send_text` can't carry an ESC."""
    requests: list[Request] = []
    for characters, run in groupby(keys, key=lambda key: len(key) == 1):
        if characters:
            requests.append(("surface.send_text", {"text": "".join(run)}))
        else:
            requests += [("surface.send_key", {"key": _name(key)}) for key in run]
    return requests


def _name(key: str) -> str:
    modifier, dash, rest = key.partition("-")
    if dash:
        return f"{_MODIFIERS[modifier]}+{rest.lower()}"
    if not _NAMED.fullmatch(key):
        raise BackendError(Reason.BAD_KEY, f"cmux can't press {key}. Press it in the app.")
    return key.lower()
