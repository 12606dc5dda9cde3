"""A message's text, from words, a file or stdin."""

import os
import select
import sys
from collections.abc import Sequence

import click

from fm_deliver.api.files import read_bytes
from fm_deliver.model.delivery_rules import MAX_MESSAGE_BYTES
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason

file = click.option("--file", metavar="F", help="Take the text from a file, or `-` for stdin.")


def gather(words: Sequence[str], file: str | None) -> bytes:
    """Reads one byte past the limit, so that an endless source is refused as too large."""
    if file is not None and words:
        raise click.UsageError("Give TEXT or --file, not both.")
    if file == "-" or list(words) == ["-"]:
        return _read_to_end(sys.stdin.fileno(), MAX_MESSAGE_BYTES + 1) if sys.stdin else b""
    if file is not None:
        return read_bytes(file, MAX_MESSAGE_BYTES + 1)
    return os.fsencode(" ".join(words))


def _read_to_end(descriptor: int, limit: int) -> bytes:
    """A parent may have made stdin non-blocking, where `read` takes a pause for the end."""
    data = bytearray()
    while len(data) < limit:
        try:
            chunk = os.read(descriptor, limit - len(data))
        except BlockingIOError:
            select.select([descriptor], [], [])
            continue
        except OSError as error:
            detail = f"Can't read stdin: {error.strerror}. Give TEXT or --file."
            raise InputError(Reason.BAD_FILE, detail) from error
        if not chunk:
            break
        data += chunk
    return bytes(data)
