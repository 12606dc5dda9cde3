"""The requests that press keys.

`surface.send_key` gives Ghostty no character. So Space and Alt with a letter write nothing, nor
does Ctrl with a letter once the program has asked for kitty's keys, and cmux reports success.
`surface.send_text` writes its bytes as they are, except for line ends, tabs, backspaces and ESC.
"""

import re
from collections.abc import Sequence
from itertools import groupby

from fm_deliver.plugin import BackendError, Reason, key_bytes

Request = tuple[str, dict[str, object]]

# As text, C-h would press Backspace and C-j Enter.
_AS_TEXT = re.compile(r"(?s).|Space|Backspace|C-(?![hj])[a-z]")
_NAMED = {"S-Tab": "shift+tab", "M-Enter": "alt+enter"} | {
    key: key.lower()
    for key in (
        *("Enter", "Escape", "Tab", "Delete", "Home", "End"),
        *("Up", "Down", "Left", "Right", "PageUp", "PageDown"),
    )
}


def pressing(keys: Sequence[str]) -> list[Request]:
    requests: list[Request] = []
    for as_text, run in groupby(keys, key=lambda key: bool(_AS_TEXT.fullmatch(key))):
        if as_text:
            text = b"".join(map(key_bytes, run)).decode()
            requests.append(("surface.send_text", {"text": text}))
        else:
            requests += [("surface.send_key", {"key": _name(key)}) for key in run]
    return requests


def _name(key: str) -> str:
    if key not in _NAMED:
        raise BackendError(Reason.BAD_KEY, f"cmux can't press {key}. Press it in the app.")
    return _NAMED[key]
