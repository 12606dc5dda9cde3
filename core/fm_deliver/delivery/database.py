"""The connection to the journal's SQLite file, and its transactions."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fm_deliver.delivery import journal_file
from fm_deliver.delivery.journal_file import BUSY_SECONDS, Migrations
from fm_deliver.delivery.lock import lock, unusable
from fm_deliver.delivery.schema import MIGRATIONS

T = TypeVar("T")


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
        self._turn = threading.RLock()

    def query(self, statement: str, *values: object) -> list[Any]:
        """Rows of `sqlite3.Row`. Reading never creates the file."""
        if self._inode() is None:
            return []
        with self._connected() as connection:
            if connection.in_transaction:
                return connection.execute(statement, values).fetchall()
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
            return msgspec.convert(fields, kind)
        except (msgspec.DecodeError, UnicodeError):
            # The cause would quote the row, which may hold an agent's environment.
            nonsense = sqlite3.DataError("a row holds nonsense")
            raise journal_file.explained(self.path, nonsense) from None

    def check(self) -> None:
        """Raise if any page is damaged. It reads the whole file, and never creates it."""
        if self._inode() is None:
            return
        with self._connected() as connection:
            journal_file.check_pages(connection)

    def scrub(self) -> None:
        """Empty the write-ahead log, which has old copies of rows. A later call may have to."""
        if self._upkeep:
            self._upkeep(self)
        with self._connected() as connection, suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA busy_timeout = 0")
            try:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                connection.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")

    def close(self) -> None:
        with self._turn:
            if self._connection:
                self._connection.close()
                self._connection = None

    def __del__(self) -> None:
        self.close()

    @contextmanager
    def _begun(self, connection: sqlite3.Connection, kind: str) -> Iterator[None]:
        connection.execute(f"BEGIN {kind}")
        with connection:
            # A newer fm-deliver may have migrated the file since it was opened.
            journal_file.check_format(connection, self.path, len(self._migrations))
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
                raise journal_file.explained(self.path, error) from None

    def _inode(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except FileNotFoundError:
            return None
        except OSError as error:
            raise unusable(self.path, error.strerror) from error

    def _open(self) -> sqlite3.Connection:
        with lock(self.state, "the journal", time.monotonic() + BUSY_SECONDS):
            try:
                connection = journal_file.open_journal(self.path, self._migrations)
            except OSError as error:
                raise journal_file.explained(self.path, error) from error
            self._opened = self._inode()
            return connection
