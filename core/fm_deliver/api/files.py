"""Reading a file that the user named."""

from pathlib import Path

from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(limit)
    except OSError as error:
        raise InputError(
            Reason.BAD_FILE, f"Can't read {path}: {error.strerror}. Check the path."
        ) from error
