"""The journal's SQLite file: opening, migrating and transactions."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fm_deliver.delivery.lock import lock, unusable
from fm_deliver.delivery.schema import MIGRATIONS
from fm_deliver.model.errors import JournalError
from fm_deliver.model.reasons import Reason

_BUSY_SECONDS = 30


class Database:
    """Opens at first use. One connection serves every thread, in turn."""

    def __init__(self, state: Path, migrations: Sequence[Sequence[str]] = MIGRATIONS) -> None:
        self.state = state
        self.path = state / "journal.sqlite3"
        self._migrations = migrations
        self._connection: sqlite3.Connection | None = None
        self._turn = threading.RLock()

    def query(self, statement: str, *values: object) -> list[Any]:
        """Rows of `sqlite3.Row`. Reading never creates the file."""
        if self._connection is None and not self._exists():
            return []
        with self._connected() as connection:
            return connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self, *, synced: bool = False) -> Iterator[sqlite3.Connection]:
        """Any commit outlives the process. A synced one also outlives a power cut."""
        with self._connected() as connection:
            if connection.in_transaction:
                yield connection
                return
            connection.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield connection

    def scrub(self) -> None:
        """Empty the write-ahead log, which has old copies of rows. A later call may have to."""
        with self._connected() as connection, suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA busy_timeout = 0")
            try:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                connection.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def close(self) -> None:
        with self._turn:
            if self._connection:
                self._connection.close()
                self._connection = None

    def __del__(self) -> None:
        self.close()

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self._turn:
            try:
                self._connection = self._connection or self._open()
                yield self._connection
            except sqlite3.Error as error:
                raise unusable(self.path, error) from error

    def _exists(self) -> bool:
        try:
            self.path.stat()
        except FileNotFoundError:
            return False
        except OSError as error:
            raise unusable(self.path, error.strerror) from error
        return True

    def _open(self) -> sqlite3.Connection:
        # Two first openers would race to turn on the write-ahead log, which no timeout covers.
        with lock(self.state, "the journal", time.monotonic() + _BUSY_SECONDS):
            self._create()
            connection = sqlite3.connect(
                self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                connection.row_factory = sqlite3.Row
                connection.execute("PRAGMA secure_delete = ON")
                self._migrate(connection)
            except BaseException:
                connection.close()
                raise
            return connection

    def _create(self) -> None:
        # Closing any descriptor of an open database would drop this process's locks on it.
        try:
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            pass
        except OSError as error:
            raise unusable(self.path, error.strerror) from error

    def _migrate(self, connection: sqlite3.Connection) -> None:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        newest = len(self._migrations)
        if version > newest:
            raise JournalError(
                Reason.JOURNAL_UNUSABLE,
                f"{self.path} has format {version}, and this fm-deliver knows only up to "
                f"{newest}. Upgrade fm-deliver.",
            )
        if version == newest:
            return
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            for migration in self._migrations[version:]:
                for statement in migration:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {newest}")
