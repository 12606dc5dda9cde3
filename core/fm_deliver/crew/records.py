"""Files of `key=value` lines, in which firstmate keeps its tasks and its pending replies."""

import os
import stat
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.files import sync

_MAX_RECORD_BYTES = 1024 * 1024


def read_fields(path: Path, once: Collection[str] = ()) -> dict[str, str] | None:
    """None if there is no such record. A key of `once` may not be repeated."""
    lines = _lines(path)
    if lines is None:
        return None
    fields: dict[str, str] = {}
    for key, equals, value in (line.partition("=") for line in lines):
        if equals and key in fields and key in once:
            raise malformed(path, f"gives `{key}` twice")
        if equals:
            fields[key] = value
    return fields


def write_fields(path: Path, changes: Mapping[str, str | None], *, new: bool = False) -> None:
    """Set keys, or drop those that are None. Other lines stay, in order. Readers see old or new.

    With `new`, a record that already exists is an error.
    """
    for key, value in changes.items():
        check_value(key, value or "")
    lines, left = [], dict(changes)
    for line in [] if new else _lines(path) or []:
        key, equals, _ = line.partition("=")
        if not equals or key not in changes:
            lines.append(line)
        elif (value := left.pop(key, None)) is not None:
            lines.append(f"{key}={value}")
    lines += [f"{key}={value}" for key, value in left.items() if value is not None]
    try:
        _publish(path, "".join(f"{line}\n" for line in lines), new=new)
    except OSError as error:
        raise InputError(Reason.BAD_FILE, f"Can't write {path}: {error.strerror}.") from error


def check_value(key: str, value: str) -> None:
    if any(character in value for character in "\n\r\0"):
        raise InputError(
            Reason.BAD_ARGUMENT, f"A task's record can't hold a line break or NUL in its {key}."
        )


def malformed(path: Path, fault: str) -> InputError:
    return InputError(Reason.BAD_FILE, f"The record {path} {fault}. Fix it.")


def _lines(path: Path) -> list[str] | None:
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            raise malformed(path, "is not a plain file")
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            text = file.read(_MAX_RECORD_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise malformed(path, f"can't be read: {error.strerror}") from error
    if len(text) > _MAX_RECORD_BYTES:
        raise malformed(path, "is over 1 MB")
    if "\0" in text:
        raise malformed(path, "holds a NUL byte")
    return text.removesuffix("\n").split("\n") if text else []


def _publish(path: Path, text: str, *, new: bool) -> None:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
            file.flush()
            sync(descriptor)
        if new:
            os.link(name, path)
        else:
            os.chmod(name, stat.S_IMODE(path.stat().st_mode))
            os.replace(name, path)
    finally:
        Path(name).unlink(missing_ok=True)
