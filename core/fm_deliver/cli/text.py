"""A message's text, from words, a file or stdin."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from fm_deliver.api.files import read_bytes
from fm_deliver.model.delivery_rules import MAX_MESSAGE_BYTES

file = click.option("--file", metavar="F", help="Take the text from a file, or `-` for stdin.")


def gather(words: Sequence[str], file: str | None) -> bytes:
    """Reads one byte past the limit, so that an endless source is refused as too large."""
    if file is not None and words:
        raise click.UsageError("Give TEXT or --file, not both.")
    if file == "-" or list(words) == ["-"]:
        return sys.stdin.buffer.read(MAX_MESSAGE_BYTES + 1) if sys.stdin else b""
    if file is not None:
        return read_bytes(Path(file), MAX_MESSAGE_BYTES + 1)
    return os.fsencode(" ".join(words))
