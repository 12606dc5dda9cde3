"""A task's inbox and pane, on this host or another. The two differ only in transport."""

import pkgutil
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from fm_deliver.model.errors import InputError
from fm_deliver.model.operation import Operation
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt

if TYPE_CHECKING:
    from fm_deliver.api.hosts.host import Host
    from fm_deliver.api.setup import Setup
    from fm_deliver.crew.doorbell import Unread
    from fm_deliver.crew.home import Home
    from fm_deliver.crew.sending_once import Posted
    from fm_deliver.crew.tasks import Task

OPERATIONS = {
    "inbox_post": Operation("fm_deliver.crew.sending_once:post", "resumable"),
    "inbox_ring": Operation("fm_deliver.crew.doorbell:ring", "once"),
    "inbox_obstacle": Operation("fm_deliver.crew.doorbell:obstacle", "reads"),
    "inbox_oldest": Operation("fm_deliver.crew.doorbell:oldest_unread", "reads"),
}


class Door:
    def __init__(self, setup: "Setup", home: "Home", task: "Task") -> None:
        self._setup = setup
        self.host = task.remote_host
        if self.host is None:
            self.inbox = str(home.state.resolve() / home.path(task.id, ".inbox").name)
            self._pane: dict[str, str | None] = {"target": task.id}
            return
        # Where firstmate records a `home`, `remote_root` holds only its scripts.
        key, state = (
            ("home", "state/parent-route") if task.fields.get("home") else ("remote_root", "state")
        )
        root = PurePosixPath(task.fields.get(key, ""))
        if not root.is_absolute():
            raise InputError(
                Reason.BAD_FILE,
                f"The record of {task.id} has no absolute {key}, so its inbox on "
                f"{self.host} can't be found. Mend the record.",
            )
        self.inbox = str(root / state / f"{task.id}.inbox")
        self._pane = {"target": task.target, "harness": task.harness}

    @property
    def key(self) -> str:
        return self.inbox if self.host is None else f"{self.host}:{self.inbox}"

    def post(self, text: str, id: str | None) -> "Posted":
        from fm_deliver.crew.sending_once import Posted

        posted: Posted = self._call("inbox_post", Posted, inbox=self.inbox, text=text, id=id)
        return posted

    def ring(self, wait: float | None = None) -> Receipt:
        rung: Receipt = self._call("inbox_ring", Receipt, inbox=self.inbox, wait=wait, **self._pane)
        return rung

    def obstacle(self) -> Reason | None:
        found: Reason | None = self._call("inbox_obstacle", Reason | None, **self._pane)
        return found

    def oldest_unread(self) -> "Unread | None":
        from fm_deliver.crew.doorbell import Unread

        oldest: Unread | None = self._call("inbox_oldest", Unread | None, inbox=self.inbox)
        return oldest

    def _call(self, operation: str, returns: Any, **arguments: object) -> Any:
        if self._far:
            return self._far.call(operation, returns, **arguments)
        return pkgutil.resolve_name(OPERATIONS[operation].function)(self._setup, **arguments)

    @cached_property
    def _far(self) -> "Host | None":
        if self.host is None:
            return None
        from fm_deliver.api.hosts.host import Host

        return Host(self.host, self._setup)
