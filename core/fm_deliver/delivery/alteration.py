"""How the text that an agent gets differs from the text that was given. No I/O."""

import unicodedata
from collections import Counter

from fm_deliver.delivery.message import as_kept
from fm_deliver.model.harness import Harness

_MOST_NAMED = 4


def alteration(text: str, harness: Harness) -> str | None:
    """A phrase for people. None if the agent gets exactly `text`, white space aside."""
    if text.isascii():
        return None
    words = as_kept(text, harness).split()
    changes = []
    if removed := sorted(Counter("".join(text.split())) - Counter("".join(words))):
        names = ", ".join(f"U+{ord(character):04X}" for character in removed[:_MOST_NAMED])
        changes.append(f"removes {names}" + (" and others" if removed[_MOST_NAMED:] else ""))
    if harness.paste.composes and not all(unicodedata.is_normalized("NFC", w) for w in words):
        changes.append("normalises it to NFC")
    return "the agent " + " and ".join(changes) if changes else None
