"""The keys that erase, in whatever mode the composer's editor is. No I/O."""

from fm_deliver.model.harness import Harness
from fm_deliver.model.keys import parse_key
from fm_deliver.model.reading import Reading


def emptying(count: int, reading: Reading, harness: Harness) -> tuple[str, ...]:
    """For a composer that holds nothing but `count` characters of ours."""
    forwards = count if reading.layout.cursor_at_end is False else 0
    # A row and its end take a press each.
    rounds = count if reading.layout.clipped else 2 * (reading.text or "").count("\n") + 1
    rest = tuple(map(parse_key, harness.paste.row_erasure)) * rounds
    return ("Delete",) * forwards + ("Backspace",) * count + rest


def in_key_mode(keys: tuple[str, ...], reading: Reading, harness: Harness) -> tuple[str, ...]:
    mode = harness.composer.key_modes.get(reading.layout.key_mode or "")
    if mode is None:
        return keys
    if mode.leave_key and "\n" in (reading.text or ""):
        return (parse_key(mode.leave_key), *keys)
    own = {"Backspace": mode.backspace_key, "Delete": mode.delete_key}
    return tuple(parse_key(own.get(key, key)) for key in keys)
