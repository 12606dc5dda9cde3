"""One inbox record for one id, whatever crashes. This runs on the host that has the inbox.

The id is claimed with the inbox's highest number before the write. A claim with no record is
settled by looking for its text above that number, in `handled/` too.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from fm_deliver.api.setup import Setup
from fm_deliver.crew.inbox import write_record
from fm_deliver.delivery.journal import digest_of
from fm_deliver.delivery.lock import lock
from fm_deliver.model.errors import BackendError, Error, InputError
from fm_deliver.model.reasons import Reason

_LOCK_SECONDS = 10


class Posted(Struct, frozen=True):
    record: str
    replayed: bool = False


def post(setup: Setup, inbox: str, text: str, id: str | None = None) -> Posted:
    """`text` is clean. Without an id, the journal is not needed."""
    folder = Path(inbox)
    if not folder.parent.is_dir():
        detail = f"There is no folder {folder.parent} for the inbox. Check the task's record."
        raise InputError(Reason.BAD_FILE, detail)
    if id is None:
        return Posted(write_record(folder, text).name)
    with lock(setup.state, f"the id {id}", time.monotonic() + _LOCK_SECONDS):
        earlier = _claim(setup, folder.resolve(), text, id)
        record = earlier or write_record(folder, text).name
        with suppress(Error), setup.journal.database.transaction() as connection:
            connection.execute("UPDATE inbox_ids SET record = ? WHERE id = ?", (record, id))
        return Posted(record, replayed=earlier is not None)


def note(setup: Setup, id: str, inbox: str, text: str, record: str | None) -> None:
    """On the sender's host, so that `resolve` knows every id that a receipt has shown."""
    now, highest = time.time(), int(Path(record).stem) - 1 if record else 0
    with suppress(Error), setup.journal.database.transaction() as connection:
        connection.execute(
            "INSERT INTO inbox_ids (id, inbox, digest, highest, record, time)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
            " ON CONFLICT (id) DO UPDATE SET record = coalesce(record, ?5) WHERE inbox = ?2",
            (id, inbox, digest_of(text), highest, record, now),
        )


def _claim(setup: Setup, inbox: Path, text: str, id: str) -> str | None:
    """Gives the record that this id already has."""
    database, now = setup.journal.database, time.time()
    if setup.journal.find(id):
        raise _conflict(id, "a typed message")
    highest = max((int(path.stem) for path in _records(inbox)), default=0)
    with database.transaction(synced=True) as connection:
        connection.execute(
            "INSERT INTO inbox_ids (id, inbox, digest, highest, time) VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET time = excluded.time",
            (id, str(inbox), digest_of(text), highest, now),
        )
        (claim,) = database.query("SELECT * FROM inbox_ids WHERE id = ?", id)
    if (claim["inbox"], claim["digest"]) != (str(inbox), digest_of(text)):
        raise _conflict(id, "other text or another task")
    if claim["record"]:
        return str(claim["record"])
    query = "SELECT record FROM inbox_ids WHERE inbox = ? AND highest >= ?"
    taken = {row["record"] for row in database.query(query, str(inbox), claim["highest"])}
    for path in _records(inbox):
        if int(path.stem) > claim["highest"] and path.name not in taken and _holds(path, text):
            return path.name
    return None


def _records(inbox: Path) -> Iterator[Path]:
    """A record only ever moves to `handled/`, so this order misses none."""
    for folder in (inbox, inbox / "handled"):
        yield from (path for path in folder.glob("*.msg") if path.stem.isdecimal())


def _holds(record: Path, text: str) -> bool:
    try:
        body = record.read_bytes().partition(b"\n--\n")[2]
    except FileNotFoundError:
        return False
    except OSError as error:
        detail = f"Can't read {record}: {error.strerror}. Mend that, and repeat the same id."
        raise BackendError(Reason.BAD_FILE, detail, maybe_written=True) from error
    return body.removesuffix(b"\n") == text.encode()


def _conflict(id: str, what: str) -> InputError:
    return InputError(Reason.ID_CONFLICT, f"The id {id!r} was used for {what}. Choose another id.")
