"""A task's inbox: numbered records, which the worker moves to `handled/` as it deals with them."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import msgspec

from fm_deliver.api.files import sync
from fm_deliver.crew.seq_lock import holding
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason

_NAME = re.compile(r"([0-9]+)\.msg")
_FIRE_AND_FORGET = "delivery=fire-and-forget"


class Record(msgspec.Struct, frozen=True):
    number: int
    path: Path
    fire_and_forget: bool
    read: bool
    """The worker has left a receipt in `.read/`, and has yet to move the record."""


def write_record(inbox: Path, text: str, *, fire_and_forget: bool = False) -> Path:
    """Add the next record, whole and on disk. An error means that there is no new record."""
    content = _content(text, fire_and_forget)
    with holding(inbox):
        try:
            (inbox / "handled").mkdir(exist_ok=True)
            # In this order, a record that is moved meanwhile is seen in one or the other.
            taken = [*_numbered(inbox), *_numbered(inbox / "handled")]
            highest = max((number for number, _ in taken), default=0)
            path = inbox / f"{highest + 1:03}.msg"
            _publish(path, content)
        except OSError as error:
            raise Error(
                Reason.BAD_FILE,
                f"Can't write in {inbox}: {error.strerror}. Nothing was recorded. "
                "Put that right and send again.",
            ) from error
    return path


def unread(inbox: Path) -> list[Record]:
    """The records not yet in `handled/`, oldest first. A missing inbox has none."""
    records = []
    try:
        for number, name in sorted(_numbered(inbox)):
            path = inbox / name
            with suppress(FileNotFoundError):
                read = (inbox / ".read" / name).exists()
                records.append(Record(number, path, _FIRE_AND_FORGET in _header(path), read))
    except OSError as error:
        raise Error(
            Reason.BAD_FILE, f"Can't read {error.filename}: {error.strerror}. Check that inbox."
        ) from error
    return records


def _content(text: str, fire_and_forget: bool) -> bytes:
    if not text.strip():
        raise InputError(Reason.BLANK_MESSAGE, "The message is blank. Nothing was recorded.")
    header = ["schema=fm-task-inbox.v1", time.strftime("at=%Y-%m-%dT%H:%M:%SZ", time.gmtime())]
    if not text.endswith("\n"):
        header.append("body-terminator=1")
        text += "\n"
    if fire_and_forget:
        header.append(_FIRE_AND_FORGET)
    try:
        return "\n".join([*header, "--", text]).encode()
    except UnicodeEncodeError:
        raise InputError(
            Reason.INVALID_UTF8, "The message is not UTF-8. Nothing was recorded. Convert it."
        ) from None


def _header(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return list(takewhile(lambda line: line != "--", map(str.rstrip, file)))


def _numbered(folder: Path) -> Iterator[tuple[int, str]]:
    with suppress(FileNotFoundError):
        for path in folder.iterdir():
            if match := _NAME.fullmatch(path.name):
                yield int(match[1]), path.name


def _publish(path: Path, content: bytes) -> None:
    descriptor, staged = tempfile.mkstemp(prefix=".staging.", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            sync(descriptor)
        # Unlike a rename, this can't replace the record of a writer that ignored the lock.
        os.link(staged, path)
    finally:
        with suppress(OSError):
            Path(staged).unlink()
    # The worker can see the record now, so a failure would only invite a duplicate.
    with suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            sync(folder)
        finally:
            os.close(folder)
