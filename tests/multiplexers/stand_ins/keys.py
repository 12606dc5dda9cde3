"""Key names in the style of `ctrl+c`, as herdr and cmux take them."""

import re

from fm_deliver.model.keys import key_bytes, parse_key


def encode(name, plain_names):
    """What the key sends, or None unless it is a chord or fits `plain_names`."""
    chord = r"(?:ctrl|alt)[+-][a-z]|shift[+-]tab|alt[+-]enter"
    if re.fullmatch(f"{chord}|{plain_names}", name):
        return key_bytes(parse_key(name)).decode()
    return None
