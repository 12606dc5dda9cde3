"""Paths that the user named, and files that must outlive a power cut."""

import fcntl
import os
from contextlib import suppress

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


def sync(descriptor: int) -> None:
    """On macOS a plain fsync stops at the drive's cache, and not every file system goes further."""
    os.fsync(descriptor)
    if full := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):
            fcntl.fcntl(descriptor, full)
