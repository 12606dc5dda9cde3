"""Results that are slow to work out, kept between commands.

An entry holds the whole input that it was made from, and counts only for that very input, so none
can be stale. It is plain JSON. One that is missing, damaged or not private is worked out again.
"""

import os
import sys
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

import msgspec

T = TypeVar("T")

_FORMAT = 1
"""Rises when the same input would give another result."""
_LARGEST = 1 << 20


def remembered(slot: str, given: object, work: Callable[[], T]) -> T:
    """What `work` makes of `given`. A slot keeps its latest result, and never an error."""
    try:
        name = zlib.crc32(os.fsencode(f"{sys.version} {slot}"))
        path = f"{cache_folder()}/{name:08x}"
    except RuntimeError:  # The user has no home.
        return work()
    key = msgspec.json.encode((_FORMAT, sys.version, given)) + b"\n"
    with suppress(OSError, ValueError):
        return cast(T, msgspec.json.decode(_read(path, key)))
    result = work()
    with suppress(OSError, ValueError):
        encoded = msgspec.json.encode(result)
        if msgspec.json.decode(encoded) == result:  # JSON has no dates, and no infinity.
            _write(path, key + encoded)
    return result


def _read(path: str, key: bytes) -> bytes:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        facts = os.fstat(descriptor)
        if facts.st_uid != os.geteuid() or facts.st_mode & 0o077:
            raise ValueError("not private")
        data = os.read(descriptor, min(facts.st_size, _LARGEST))
    finally:
        os.close(descriptor)
    entry = data.partition(b"\n")[2]
    if not entry.startswith(key) or data != _sealed(entry):
        raise ValueError("damaged, or made from another input")
    return entry[len(key) :]


def _write(path: str, entry: bytes) -> None:
    folder = os.path.dirname(path)
    os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    draft = f"{path}.{os.getpid()}.{threading.get_ident()}"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(_sealed(entry))
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise


def _sealed(entry: bytes) -> bytes:
    return b"%08x\n%b" % (zlib.crc32(entry), entry)


def cache_folder() -> Path:
    return own_folder("XDG_CACHE_HOME", ".cache")


def own_folder(variable: str, default: str) -> Path:
    base = Path(os.environ.get(variable, ""))
    # The XDG specification has a relative path ignored.
    return (base if base.is_absolute() else Path.home() / default) / "fm-deliver"
