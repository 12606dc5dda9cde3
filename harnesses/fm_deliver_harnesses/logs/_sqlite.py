"""Reading a log that is an SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fm_deliver_harnesses.logs._shared import LogWithCalls


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        uri = f"{path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=2)) as database:
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        raise OSError(f"{path}: {error}") from error


class SqliteLog(LogWithCalls):
    """`place` is the file's path, `#` and the conversation's id."""

    @property
    def session(self) -> str:
        return self.place.rpartition("#")[2]

    @property
    def _path(self) -> Path:
        return Path(self.place.rpartition("#")[0])
