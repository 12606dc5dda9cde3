"""Creating, inspecting and migrating the journal's file. One that is refused is never written."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from fm_deliver.delivery.lock import unusable
from fm_deliver.delivery.rows import UNCONFIRMED, checked_row
from fm_deliver.model.errors import JournalError
from fm_deliver.model.reasons import Reason

Migrations = Sequence[Sequence[str]]

BUSY_SECONDS = 30
_APPLICATION_ID = int.from_bytes(b"fmdl")
# Checking every page takes time in proportion. In a larger file, damage is found where it is met.
_CHECKED_WHOLE_BYTES = 512 * 1024
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_SIDE_FILES = ("-wal", "-shm", "-journal")


def open_journal(path: Path, migrations: Migrations) -> sqlite3.Connection:
    """The caller holds the lock that keeps other openers out."""
    if not path.exists():
        _create(path, migrations)
    size = path.stat().st_size
    if size == 0:
        raise sqlite3.DataError("it is empty")
    logged = _has_write_ahead_log(path)
    if logged:
        # Closing a connection that can write would move the log into a file that we refuse.
        with closing(_connect(path, "ro")) as reader:
            _inspect(reader, path, len(migrations), size)
    connection = _connect(path, "rw")
    try:
        if not logged:
            _inspect(connection, path, len(migrations), size)
            if size % _pragma(connection, "page_size"):
                raise sqlite3.DataError("it ends in the middle of a page")
        connection.execute("PRAGMA secure_delete = ON")
        # On macOS a plain fsync stops at the drive's cache. Other systems ignore this.
        connection.execute("PRAGMA fullfsync = ON")
        _migrate(connection, migrations)
    except BaseException:
        connection.close()
        raise
    return connection


def check_format(connection: sqlite3.Connection, path: Path, newest: int) -> int:
    version = _pragma(connection, "user_version")
    if version > newest:
        raise JournalError(
            Reason.JOURNAL_UNUSABLE,
            f"{path} has format {version}, and this fm-deliver knows only up to {newest}. "
            "Upgrade fm-deliver, and restart any that is still running.",
        )
    return version


def check_pages(connection: sqlite3.Connection) -> None:
    if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise sqlite3.DataError("a page fails SQLite's check")


def explained(path: Path, error: sqlite3.Error | OSError) -> JournalError:
    name = getattr(error, "sqlite_errorname", "")
    if isinstance(error, sqlite3.DataError) or name.startswith(_DAMAGE):
        return _to_be_moved(path, f"is damaged: {error}")
    if str(error).startswith("Could not decode"):
        # Python's own words go on to quote the column, which may be a message's text.
        return _to_be_moved(path, "is damaged: a row is not UTF-8")
    if name == "SQLITE_FULL" or (name.startswith("SQLITE_IOERR") and _disk_is_full(path)):
        return unusable(path, "the disk is full")
    return unusable(path, error.strerror if isinstance(error, OSError) else error)


def _to_be_moved(path: Path, fault: str) -> JournalError:
    return JournalError(
        Reason.JOURNAL_UNUSABLE,
        f"{path} {fault}. Restore it from a backup, or move it away to start a new journal, "
        "which won't know the old ids, names or stored messages.",
    )


def _inspect(connection: sqlite3.Connection, path: Path, newest: int, size: int) -> None:
    if _pragma(connection, "application_id") != _APPLICATION_ID:
        raise _to_be_moved(path, "is not a journal of fm-deliver")
    version = check_format(connection, path, newest)
    if version < 1:
        raise sqlite3.DataError("it has no format version")
    if version < newest or size <= _CHECKED_WHOLE_BYTES:
        check_pages(connection)
    if version == newest:
        connection.execute(UNCONFIRMED).fetchall()


def _create(path: Path, migrations: Migrations) -> None:
    """The file appears whole or not at all, so an empty one is known to have been cut short."""
    draft = path.with_suffix(".new")
    _remove(draft, "", *_SIDE_FILES)
    try:
        draft.touch(mode=0o600)
        with closing(_connect(draft, "rw")) as connection:
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            _migrate(connection, migrations)
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
        # SQLite would apply the log of a journal that was moved away to the new one.
        _remove(path, *_SIDE_FILES)
        draft.replace(path)
    except sqlite3.Error as error:
        raise explained(path, error) from None
    finally:
        _remove(draft, "", *_SIDE_FILES)


def _migrate(connection: sqlite3.Connection, migrations: Migrations) -> None:
    due = migrations[_pragma(connection, "user_version") :]
    if not due:
        return
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        for migration in due:
            for statement in migration:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(migrations)}")


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode={mode}",
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )
    connection.row_factory = checked_row
    return connection


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])


def _has_write_ahead_log(path: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.getsize(f"{path}-wal") > 0
    return False


def _disk_is_full(path: Path) -> bool:
    with suppress(OSError):
        return os.statvfs(path.parent).f_bavail == 0
    return False


def _remove(path: Path, *endings: str) -> None:
    for ending in endings:
        Path(f"{path}{ending}").unlink(missing_ok=True)
