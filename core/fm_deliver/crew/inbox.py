"""A task's inbox: numbered records, which the worker moves to `handled/` as it deals with them.

The id is claimed with the inbox's highest number before the write. A claim with no record is
settled by looking for its text above that number, in `handled/` too.
"""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import msgspec
from msgspec import Struct

from fm_deliver.crew.locks import holding
from fm_deliver.crew.secondmates import delivery_lead
from fm_deliver.journal import inboxes
from fm_deliver.journal.messages import Journal, id_conflict
from fm_deliver.model.errors import BackendError, Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import digest_of
from fm_deliver.places.locks import lock
from fm_deliver.places.setup import Setup
from fm_deliver.plugin.files import sync

_NAME = re.compile(r"([0-9]+)\.msg")
_FIRE_AND_FORGET = "delivery=fire-and-forget"
_LOCK_SECONDS = 10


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
                f"Can't write in {inbox}: {error.strerror}. Nothing was recorded. Fix that and "
                "send again.",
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


class Posted(Struct, frozen=True):
    record: str
    replayed: bool = False
    rings_once: bool = False
    """It is a fire-and-forget record that has yet to be handled."""


def post(
    setup: Setup, inbox: str, text: str, id: str | None = None, digest: str | None = None
) -> Posted:
    """As in a `Request`. Without an id, the journal is not needed."""
    folder = Path(inbox)
    if not folder.parent.is_dir():
        detail = f"There is no folder {folder.parent} for the inbox. Check the task's record."
        raise InputError(Reason.BAD_FILE, detail)
    if lead := delivery_lead(text):
        return _post_once(folder, text, lead)
    if id is None:
        return Posted(write_record(folder, text).name)
    with lock(setup.state, f"the id {id}", time.monotonic() + _LOCK_SECONDS):
        digest = digest or digest_of(text)
        earlier = _claim(setup.journal, folder.resolve(), text, id, digest)
        record = earlier or write_record(folder, text).name
        inboxes.note_record(setup.journal, id, str(folder.resolve()), digest, record)
        return Posted(record, replayed=earlier is not None)


def _post_once(inbox: Path, text: str, lead: str) -> Posted:
    """The records themselves say which ids are used, whoever wrote them and whatever crashed."""
    with holding(inbox):
        for path in _records(inbox):
            body = _body(path) or b""
            if not body.startswith(lead.encode()):
                continue
            if body.rstrip() != text.encode():
                detail = f"{path} has that fire-and-forget id, with other text. Use a new id."
                raise InputError(Reason.ID_CONFLICT, detail)
            return Posted(path.name, replayed=True, rings_once=path.parent == inbox)
        return Posted(write_record(inbox, text, fire_and_forget=True).name, rings_once=True)


def _claim(journal: Journal, inbox: Path, text: str, id: str, digest: str) -> str | None:
    """Gives the record that this id already has."""
    if journal.find(id):
        raise id_conflict(id, "a typed message")
    highest = max((int(path.stem) for path in _records(inbox)), default=0)
    claim = inboxes.claim_id(journal, id, str(inbox), digest, highest)
    if claim.inbox != str(inbox) or claim.digest not in (digest, digest_of(text)):
        raise id_conflict(id, "other text or another task")
    if claim.record:
        return claim.record
    taken = inboxes.records_since(journal, claim)
    for path in _records(inbox):
        if (
            int(path.stem) > claim.highest
            and path.name not in taken
            and _body(path) == text.encode()
        ):
            return path.name
    return None


def _records(inbox: Path) -> Iterator[Path]:
    """A record only ever moves to `handled/`, so this order misses none."""
    for folder in (inbox, inbox / "handled"):
        yield from (path for path in folder.glob("*.msg") if path.stem.isdecimal())


def _body(record: Path) -> bytes | None:
    try:
        body = record.read_bytes().partition(b"\n--\n")[2]
    except FileNotFoundError:
        return None
    except OSError as error:
        detail = f"Can't read {record}: {error.strerror}. Fix that, and repeat the same id."
        raise BackendError(Reason.BAD_FILE, detail, maybe_written=True) from error
    return body.removesuffix(b"\n")
