"""Paths that the user named."""

import os

from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason


def read_bytes(path: str | os.PathLike[str], limit: int) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError as error:
        raise InputError(
            Reason.BAD_FILE, f"Can't read {path or repr(path)}: {error.strerror}. Check the path."
        ) from error


def anchored(path: str | os.PathLike[str]) -> str:
    """`path` from the root. The current directory may have been deleted."""
    try:
        return os.fspath(path) if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    except OSError as error:
        raise InputError(
            Reason.BAD_FILE,
            f"Can't use the current directory: {error.strerror}. Change to another.",
        ) from error
