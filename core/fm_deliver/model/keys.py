"""Key names, the same for every backend."""

from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason

_BYTES = {
    "Enter": "\r",
    "Escape": "\x1b",
    "Tab": "\t",
    "S-Tab": "\x1b[Z",
    "Backspace": "\x7f",
    "Space": " ",
    "Up": "\x1b[A",
    "Down": "\x1b[B",
    "Right": "\x1b[C",
    "Left": "\x1b[D",
    "Home": "\x1b[H",
    "End": "\x1b[F",
    "Delete": "\x1b[3~",
    "PageUp": "\x1b[5~",
    "PageDown": "\x1b[6~",
    "M-Enter": "\x1b\r",
    **{f"F{n}": f"\x1bO{letter}" for n, letter in enumerate("PQRS", 1)},
    **{f"F{n}": f"\x1b[{code}~" for n, code in enumerate((15, 17, 18, 19, 20, 21, 23, 24), 5)},
    **{f"C-{chr(96 + n)}": chr(n) for n in range(1, 27)},
    **{f"M-{chr(96 + n)}": f"\x1b{chr(96 + n)}" for n in range(1, 27)},
}
_SPELLINGS = {name.lower(): name for name in _BYTES} | {
    "esc": "Escape",
    "return": "Enter",
    "bspace": "Backspace",
    "btab": "S-Tab",
    " ": "Space",
}
_MODIFIERS = {"ctrl": "c", "alt": "m", "shift": "s"}


def parse_key(name: str) -> str:
    """The one spelling of a key: a single character, `Enter`, `C-c`, `M-x`, `S-Tab`, `F9`, ..."""
    modifier, dash, rest = str(name).lower().replace("+", "-").partition("-")
    if key := _SPELLINGS.get(_MODIFIERS.get(modifier, modifier) + dash + rest):
        return key
    if isinstance(name, str) and len(name) == 1 and name.isprintable():
        return name
    raise InputError(
        Reason.BAD_KEY,
        f"There is no key {name!r}. Use one character, or a name such as Enter, Escape, Tab, "
        "Backspace, Up, C-c, M-x or F9.",
    )


def key_bytes(key: str) -> bytes:
    """What an xterm in its default modes sends for a key that `parse_key` returned."""
    return _BYTES.get(key, key).encode()


def bracketed(text: str) -> str:
    """What an xterm sends for a paste, to a program that has asked for brackets."""
    return f"\x1b[200~{text}\x1b[201~" if text else ""
