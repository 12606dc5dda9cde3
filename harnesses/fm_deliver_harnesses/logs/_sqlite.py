"""Reading a log that is an SQLite file."""

import sqlite3
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from fm_deliver.plugin import LogEvent, SessionLog, ToolCall


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        uri = f"{path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=2)) as database:
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        raise OSError(f"{path}: {error}") from error


class SqliteLog(SessionLog):
    """`place` is the file's path, `#` and the conversation's id."""

    @property
    def session(self) -> str:
        return self.place.rpartition("#")[2]

    @property
    def _path(self) -> Path:
        return Path(self.place.rpartition("#")[0])

    @abstractmethod
    def with_calls(self, position: int) -> tuple[Sequence[LogEvent | ToolCall], int]: ...

    def after(self, position: int) -> tuple[Sequence[LogEvent], int]:
        said, end = self.with_calls(position)
        return [each for each in said if isinstance(each, LogEvent)], end
