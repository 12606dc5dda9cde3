"""Tasks: their `<id>.meta` records, which firstmate's scripts also write, and their panes."""

import os
import re
import stat
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from fm_deliver.crew.home import Home, is_task_id
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target
from fm_deliver.plugin.files import sync

if TYPE_CHECKING:
    from fm_deliver.places.endpoint import Endpoint

_BY_PREFIX = ("claude", "codex", "opencode", "grok", "kimi", "cursor", "muse", "agy")
_EXACT = {"pi-signed": "pi"}
_EXPECTED = {
    "FM_SEND_EXPECTED_SPAWN_GEN": "spawn_gen",
    "FM_SEND_EXPECTED_REMOTE_HOST": "remote_host",
}
_MAX_RECORD_BYTES = 1024 * 1024
IDENTITY = (
    *("backend", "window", "terminal", "harness", "kind", "endpoint_task_id", "spawn_gen"),
    *("remote_host", "remote_root", "remote_backend", "remote_target", "fm_deliver_server"),
    "home",
)
"""The keys that say who gets a message. Of any other key, the last line counts."""
BACKENDS = ("tmux", "herdr", "zellij", "cmux", "orca")
RECORDABLE = ("tmux", "herdr", "zellij", "orca")
"""cmux's form needs a workspace's id, which its backend does not tell."""


@dataclass(frozen=True)
class Task:
    id: str
    kind: str | None
    harness: str | None
    """Our name for it."""
    target: str
    """`BACKEND[@SERVER]:ADDRESS`, on `remote_host` if there is one."""
    remote_host: str | None
    fields: Mapping[str, str]
    """The whole record."""

    @property
    def is_secondmate(self) -> bool:
        return self.kind == "secondmate"

    def calls_a_skill(self, text: str) -> bool:
        """Codex takes a skill call as a message, so it is typed and proven as one."""
        return self.harness == "codex" and bool(re.match(r"\$[a-z][\w:-]*(\s|\Z)", text))


def find_task(home: Home, word: str) -> Task | None:
    """The task that `word` names, as its id or as `fm-<id>`. A record in doubt is an error."""
    ids = dict.fromkeys((word, word.removeprefix("fm-")))
    found = [task for id in ids if is_task_id(id) and (task := read_task(home, id))]
    if len(found) > 1:
        raise InputError(
            Reason.AMBIGUOUS_TARGET,
            f"{word!r} matches two tasks. Use {found[1].id} or fm-{found[0].id}.",
        )
    return found[0] if found else None


def tasks(home: Home) -> list[Task]:
    """By id. Records that can't be used are left out."""
    found = []
    for path in sorted(home.state.glob("*.meta")):
        with suppress(InputError):
            if task := read_task(home, path.stem):
                found.append(task)
    return found


def read_task(home: Home, id: str) -> Task | None:
    path = home.path(id, ".meta")
    fields = read_fields(path)
    if fields is None:
        return None
    if (owner := fields.get("endpoint_task_id") or id) != id:
        raise malformed(path, f"belongs to the task {owner!r}")
    host = fields.get("remote_host") or None
    if fields.get("window", "").startswith("remote:") and not host:
        raise malformed(path, "is remote and has no `remote_host`")
    backend = fields.get("remote_backend" if host else "backend") or "tmux"
    key = "remote_target" if host else address_key(backend)
    if backend not in BACKENDS:
        raise malformed(path, f"has the unknown backend {backend!r}")
    if not (address := fields.get(key)):
        raise malformed(path, f"has no `{key}`")
    return Task(
        id=id,
        kind=fields.get("kind") or None,
        harness=_harness_name(fields.get("harness", "")),
        target=target_of(backend, address, None if host else fields.get("fm_deliver_server")),
        remote_host=host,
        fields=fields,
    )


def check_unchanged(home: Home, task: Task) -> None:
    """Refuse a task that was retired, relaunched or moved since it was read."""
    now = read_task(home, task.id)
    if now is None or any(now.fields.get(key) != task.fields.get(key) for key in IDENTITY):
        change = "relaunched or moved" if now else "retired"
        raise InputError(Reason.PANE_REPLACED, f"The task {task.id} was {change} meanwhile.")


def check_expected(task: Task) -> None:
    """firstmate's scripts say in the environment which launch of the task they have in mind."""
    for variable, key in _EXPECTED.items():
        if os.environ.get(variable) not in (None, "", task.fields.get(key)):
            raise InputError(
                Reason.PANE_REPLACED,
                f"The {key} of {task.id} is not the one in {variable}.",
            )


def _harness_name(recorded: str) -> str | None:
    family = next((name for name in _BY_PREFIX if recorded.startswith(name)), None)
    return family or _EXACT.get(recorded, recorded) or None


def read_fields(path: Path) -> dict[str, str] | None:
    """None if there is no such record."""
    lines = _lines(path)
    if lines is None:
        return None
    fields: dict[str, str] = {}
    for key, equals, value in (line.partition("=") for line in lines):
        if equals and key in fields and key in IDENTITY:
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
    return InputError(Reason.BAD_FILE, f"The task record {path} {fault}. Fix it.")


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


def address_key(backend: str) -> str:
    return "terminal" if backend == "orca" else "window"


def target_of(backend: str, recorded: str, server: str | None) -> str:
    first, colon, rest = recorded.partition(":")
    if colon and backend == "herdr":
        server, recorded = server or first, rest
    elif colon and backend == "cmux":
        recorded = rest
    return str(Target(backend=backend, server=server or None, address=recorded))


def recorded_form(backend: str, endpoint: "Endpoint", label: str) -> str:
    if backend == "zellij":
        return endpoint.address
    if backend == "herdr":
        folder = PurePath(endpoint.backend.server or "").parent
        session = folder.name if folder.parent.name == "sessions" else "default"
        return f"{session}:{endpoint.address}"
    own = (pane for pane in endpoint.backend.panes() if pane.address == endpoint.address)
    names = [name for pane in own for name in pane.aliases]
    if backend == "tmux":
        names = [name for name in names if name.endswith(f":{label}")]
    return next(iter(names), endpoint.address)
