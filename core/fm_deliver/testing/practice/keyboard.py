"""Bytes from the terminal become keys and pastes."""

import codecs
import re
from typing import Literal, NamedTuple

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"

_KEY = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O[A-Z]|[a-z\r])|.", re.DOTALL)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*|O)")
_NAMES = {
    "\r": "Enter",
    "\t": "Tab",
    "\x7f": "Backspace",
    "\x1b": "Escape",
    "\x1b\r": "M-Enter",
    "\x1b[Z": "S-Tab",
    "\x1b[1~": "Home",
    "\x1b[3~": "Delete",
    "\x1b[4~": "End",
    **{
        f"\x1b{mode}{letter}": name
        for mode in "[O"
        for letter, name in zip(
            "ABCDHF", ("Up", "Down", "Right", "Left", "Home", "End"), strict=True
        )
    },
}


class Input(NamedTuple):
    kind: Literal["key", "paste"]
    text: str
    """A key's name or character, or all that was pasted."""


class Keyboard:
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unread = ""

    def feed(self, data: bytes) -> list[Input]:
        """The inputs that `data` completes."""
        text, at = self._unread + self._decoder.decode(data), 0
        inputs = []
        while (key := _KEY.match(text, at)) and not _UNFINISHED.fullmatch(text, at):
            if key[0] != PASTE_START:
                inputs.append(Input("key", _name(key[0])))
                at = key.end()
            elif (end := text.find(PASTE_END, at)) >= 0:
                inputs.append(Input("paste", re.sub("\r\n?", "\n", text[key.end() : end])))
                at = end + len(PASTE_END)
            else:
                break
        self._unread = text[at:]
        return inputs


def _name(sequence: str) -> str:
    if sequence in _NAMES:
        return _NAMES[sequence]
    if "\x01" <= sequence <= "\x1a":
        return f"C-{chr(ord(sequence) + 96)}"
    if len(sequence) == 2:
        return f"M-{sequence[1]}"
    return sequence
