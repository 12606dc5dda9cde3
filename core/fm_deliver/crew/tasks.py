"""Tasks: their `<id>.meta` records, which firstmate's scripts also write, and their panes."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

from fm_deliver.crew.home import Home, is_task_id
from fm_deliver.crew.records import malformed, read_fields
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target

if TYPE_CHECKING:
    from fm_deliver.places.endpoint import Endpoint

_BY_PREFIX = ("claude", "codex", "opencode", "grok", "kimi", "cursor", "muse", "agy")
_EXACT = {"pi-signed": "pi"}
_EXPECTED = {
    "FM_SEND_EXPECTED_SPAWN_GEN": "spawn_gen",
    "FM_SEND_EXPECTED_REMOTE_HOST": "remote_host",
}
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
    fields = read_fields(path, once=IDENTITY)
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
