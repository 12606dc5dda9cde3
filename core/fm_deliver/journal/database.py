"""The journal's SQLite file: opening, checking and migrating it, and its transactions.

A file that is refused is never written.
"""

import errno
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fm_deliver.journal.schema import MIGRATIONS, UNCONFIRMED, checked_row
from fm_deliver.model.errors import Error, JournalError, unusable
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.files import try_lock

T = TypeVar("T")
Migrations = Sequence[Sequence[str]]
BUSY_SECONDS = 30
_SCRUB_WAIT_MS = 50
_APPLICATION_ID = int.from_bytes(b"fmdl")
# Checking every page takes time in proportion. In a larger file, damage is found where it is met.
_CHECKED_WHOLE_BYTES = 512 * 1024
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_SIDE_FILES = ("-wal", "-shm", "-journal")


def as_json(record: msgspec.Struct | None) -> str | None:
    """For a column that `Database.decode` reads back."""
    return None if record is None else msgspec.json.encode(record).decode()


class Database:
    """Opens at first use. One connection serves every thread, in turn."""

    def __init__(
        self,
        state: Path,
        migrations: Migrations = MIGRATIONS,
        *,
        upkeep: Callable[["Database"], None] | None = None,
    ) -> None:
        """`upkeep` is called with each `scrub`, which is when something has been settled."""
        self.state = state
        self.path = state / "journal.sqlite3"
        self._migrations = migrations
        self._upkeep = upkeep
        self._connection: sqlite3.Connection | None = None
        self._opened: int | None = None
        self._scrub_is_owed = False
        self._turn = threading.RLock()

    def query(self, statement: str, *values: object) -> list[Any]:
        """Rows of `sqlite3.Row`. Reading never creates the file."""
        if self._inode() is None:
            return []
        with self._connected() as connection:
            if connection.in_transaction:
                return connection.execute(statement, values).fetchall()
            if self._scrub_is_owed:
                self._empty_log(connection, wait_ms=0)
            with self._begun(connection, "DEFERRED"):
                return connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self, *, synced: bool = False) -> Iterator[sqlite3.Connection]:
        """Any commit outlives the process. A synced one also outlives a power cut."""
        with self._connected() as connection:
            if connection.in_transaction:
                yield connection
                return
            connection.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            with self._begun(connection, "IMMEDIATE"):
                yield connection

    def decode(self, row: sqlite3.Row, kind: type[T], *json_columns: str) -> T:
        """The record in a row. One that doesn't fit `kind` is damage."""
        fields = dict(row)
        try:
            for column in json_columns:
                if fields[column] is not None:
                    fields[column] = msgspec.json.decode(fields[column])
            return msgspec.convert(fields, kind, strict=False)  # SQLite has 0 and 1 for booleans.
        except (msgspec.DecodeError, UnicodeError):
            # The cause would quote the row, which may hold an agent's environment.
            nonsense = sqlite3.DataError("a row has invalid data")
            raise explained(self.path, nonsense) from None

    def check(self) -> None:
        """Raise if any page is damaged. It reads the whole file, and never creates it."""
        if self._inode() is None:
            return
        with self._connected() as connection:
            check_pages(connection)

    def scrub(self) -> None:
        """Empty the write-ahead log, which has old copies of rows.

        Anyone who is reading prevents that. Each later query then tries again.
        """
        if self._upkeep:
            self._upkeep(self)
        with self._connected() as connection:
            self._empty_log(connection, wait_ms=_SCRUB_WAIT_MS)

    def close(self) -> None:
        with self._turn:
            if self._connection:
                self._connection.close()
                self._connection = None

    def __del__(self) -> None:
        self.close()

    def _empty_log(self, connection: sqlite3.Connection, *, wait_ms: int) -> None:
        self._scrub_is_owed = True
        with suppress(sqlite3.OperationalError):
            connection.execute(f"PRAGMA busy_timeout = {wait_ms}")
            try:
                self._scrub_is_owed = bool(_pragma(connection, "wal_checkpoint(TRUNCATE)"))
            finally:
                connection.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")

    @contextmanager
    def _begun(self, connection: sqlite3.Connection, kind: str) -> Iterator[None]:
        connection.execute(f"BEGIN {kind}")
        with connection:
            # A newer fm-deliver may have migrated the file since it was opened.
            check_format(connection, self.path, len(self._migrations))
            yield

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self._turn:
            try:
                between = self._connection and not self._connection.in_transaction
                if between and self._inode() != self._opened:
                    self.close()  # It was moved away or replaced, and no other sender sees it.
                self._connection = self._connection or self._open()
                yield self._connection
            except sqlite3.Error as error:
                raise explained(self.path, error) from None

    def _inode(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except FileNotFoundError:
            return None
        except OSError as error:
            raise unusable(self.path, error) from error

    def _open(self) -> sqlite3.Connection:
        try:
            self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
            with _alone_in(self.state):
                connection = open_journal(self.path, self._migrations)
                self._opened = self._inode()
        except OSError as error:
            raise explained(self.path, error) from error
        return connection


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Keeps other openers out. It locks the folder itself, which takes no room on a full disk."""
    descriptor, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + BUSY_SECONDS
    try:
        while not try_lock(descriptor):
            if time.monotonic() >= deadline:
                raise Error(Reason.LOCKED, "Another process is opening the journal. Try again.")
            time.sleep(0.002)
        yield
    finally:
        os.close(descriptor)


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
        return unusable(path, OSError(errno.ENOSPC, ""))
    return unusable(path, error)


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
