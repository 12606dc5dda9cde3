"""The requests that type a paste or some keys."""

import re
from collections.abc import Sequence
from itertools import groupby

from fm_deliver.plugin import bracketed, key_bytes
from fm_deliver_herdr.client import fits

Request = tuple[str, dict[str, object]]

# Ctrl-L is for a shell, which can't read it in the keyboard mode that a killed agent has left on.
_NAMED = re.compile(r"Enter|Escape|Tab|Backspace|Space|Up|Down|Left|Right|F\d+|(?!C-l)[CMS]-.+")
_MODIFIERS = {"C": "ctrl", "M": "alt", "S": "shift"}
# JSON takes up to six bytes for a character.
_PIECE = 150_000
_KEYS_AT_ONCE = 40_000


def pasting(text: str) -> list[Request]:
    if text and fits(text):
        return [("pane.send_input", {"text": text})]
    # herdr would bracket each piece apart, so a longer text goes raw, inside one pair.
    return bracketing(text)


def bracketing(text: str) -> list[Request]:
    whole = bracketed(text)
    return [
        ("pane.send_text", {"text": whole[start : start + _PIECE]})
        for start in range(0, len(whole), _PIECE)
    ]


def pressing(keys: Sequence[str]) -> list[Request]:
    """herdr encodes the keys that it knows for the program's mode. The rest go as bytes.

    `pane.send_keys` would queue each key apart, and drop those that don't fit a queue of 1,024.
    """
    return [
        ("pane.send_input", {"keys": [_name(key) for key in run]})
        if named
        else ("pane.send_text", {"text": b"".join(map(key_bytes, run)).decode()})
        for start in range(0, len(keys), _KEYS_AT_ONCE)
        for named, run in groupby(
            keys[start : start + _KEYS_AT_ONCE], key=lambda key: bool(_NAMED.fullmatch(key))
        )
    ]


def _name(key: str) -> str:
    modifier, dash, rest = key.partition("-")
    return (f"{_MODIFIERS[modifier]}+{rest}" if dash else key).lower()
