"""The doorbell: a short line, harmless twice, that tells a worker to read its inbox.

These functions run on the host that has the pane.
"""

import shlex
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from fm_deliver import sending
from fm_deliver.api.pane import attach, send
from fm_deliver.crew import scripts
from fm_deliver.crew.home import Home, warning
from fm_deliver.crew.inbox import Posted, unread
from fm_deliver.crew.secondmates import delivery_lead
from fm_deliver.crew.tasks import Task
from fm_deliver.journal.inboxes import Unread
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.extensions import Operation
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.request import Request
from fm_deliver.places.find import locate
from fm_deliver.places.setup import Setup
from fm_deliver.remote.host import Host
from fm_deliver.remote.operations import function_of
from fm_deliver.sending.send import may_come_from_a_lead

GONE = (Reason.AGENT_GONE, Reason.NO_PANE)
UNREADABLE = (Reason.UNKNOWN_HARNESS, Reason.NO_AGENT)
_WAIT_SECONDS = 1
OPERATIONS = {
    "inbox_post": Operation("fm_deliver.crew.inbox:post", "resumable"),
    "inbox_ring": Operation("fm_deliver.crew.doorbell:ring", "once"),
    "inbox_obstacle": Operation("fm_deliver.crew.doorbell:obstacle", "reads"),
    "inbox_oldest": Operation("fm_deliver.crew.doorbell:oldest_unread", "reads"),
}


def doorbell(inbox: str) -> str:
    return (
        f": firstmate wrote to your inbox {shlex.quote(inbox)}. Read its .msg files in order, "
        "mark each read if so briefed, act, then move it to handled/ there."
    )


def ring(
    setup: Setup,
    inbox: str,
    target: str,
    harness: str | None = None,
    wait: float | None = None,
    line: str | None = None,
) -> Receipt:
    wait, line = _WAIT_SECONDS if wait is None else wait, line or doorbell(inbox)
    return send(target, line, harness=harness, setup=setup, wait=wait, when_busy="auto")


def obstacle(setup: Setup, target: str, harness: str | None = None) -> Reason | None:
    """What a ring would meet now. `busy` is given even for an agent that could queue it."""
    try:
        reading = attach(target, harness=harness, setup=setup).read()
    except Error as error:
        return error.reason
    if reading.composer != "empty":
        return reading.reason
    return Reason.BUSY if reading.activity == "busy" else None


def oldest_unread(setup: Setup, inbox: str) -> Unread | None:
    """A record that has a read receipt, or is marked fire-and-forget, does not count."""
    for record in unread(Path(inbox)):
        if not (record.read or record.fire_and_forget):
            with suppress(FileNotFoundError):
                return Unread(record.path.name, record.path.stat().st_mtime)
    return None


def kept_out_by(rung: Receipt) -> Reason | None:
    """None if the doorbell went in, or may have."""
    return rung.reason if rung.outcome in ("deferred", "failed") else None


class Door:
    def __init__(self, setup: Setup, home: Home, task: Task) -> None:
        self._setup, self._home, self._task = setup, home, task
        self.host = task.remote_host
        if self.host is None:
            self.inbox = str(home.state.resolve() / home.path(task.id, ".inbox").name)
            self._pane: dict[str, str | None] = {"target": task.id}
            if task.is_secondmate:  # By its id, the doorbell would be marked as a request.
                self._pane = {"target": task.target, "harness": task.harness}
            return
        # Where firstmate records a `home`, `remote_root` holds only its scripts.
        key, state = (
            ("home", "state/parent-route") if task.fields.get("home") else ("remote_root", "state")
        )
        root = PurePosixPath(task.fields.get(key, ""))
        if not root.is_absolute():
            raise InputError(
                Reason.BAD_FILE,
                f"The record of {task.id} has no absolute {key}, so its inbox on {self.host} "
                "can't be found. Fix the record.",
            )
        self.inbox = str(root / state / f"{task.id}.inbox")
        self._pane = {"target": task.target, "harness": task.harness}

    @property
    def key(self) -> str:
        return self.inbox if self.host is None else f"{self.host}:{self.inbox}"

    def post(self, request: Request, *, repeatable: bool) -> Posted:
        self.check_gets_through(by_watcher=not delivery_lead(request.text))
        fields = {"id": request.id, "digest": request.digest} if repeatable else {}
        posted: Posted = self._call(
            "inbox_post", Posted, inbox=self.inbox, text=request.text, **fields
        )
        return posted

    def ring(self, wait: float | None = None) -> Receipt:
        pane = self._pane if self.host else {**self._pane, "line": self._firstmates_line()}
        rung: Receipt = self._call("inbox_ring", Receipt, inbox=self.inbox, wait=wait, **pane)
        return rung

    def note_lead(self, stored: Receipt) -> None:
        """A doorbell that goes in does this by itself. A later one comes from a watch."""
        if self.host is None:
            with suppress(Error):
                endpoint = locate(self._setup, self._task.id)
                if may_come_from_a_lead(endpoint):
                    sending.leads.note_open_work(endpoint, stored)

    def obstacle(self) -> Reason | None:
        found: Reason | None = self._call("inbox_obstacle", Reason | None, **self._pane)
        return found

    def oldest_unread(self) -> Unread | None:
        oldest: Unread | None = self._call("inbox_oldest", Unread | None, inbox=self.inbox)
        return oldest

    def _firstmates_line(self) -> str | None:
        """Its watcher takes any other words that it finds in an input box for a person's draft."""
        code, record = 'fm_task_inbox_doorbell_line "$1"', f"{self.inbox}/001.msg"
        line = scripts.with_library(self._home, scripts.INBOX_LIBRARY, code, record)
        return line and line.strip()

    def check_gets_through(self, *, by_watcher: bool) -> None:
        """`by_watcher` says that the message is of a kind that firstmate's watcher rings for."""
        if self._is_unreadable() and not (by_watcher and self.watcher_rings()):
            raise InputError(
                Reason.UNKNOWN_HARNESS,
                f"The screen of {self._task.harness or 'the agent'} in {self._task.id} can't "
                "be read, so no text is typed there, and no watcher would ring later. "
                "Use firstmate's own fm-send.sh, or add a harness file for that agent.",
            )

    def watcher_rings(self) -> bool:
        has_inbox = self.host is None and scripts.script(self._home, scripts.INBOX_LIBRARY)
        return bool(has_inbox) and warning(self._home) is None

    def _is_unreadable(self) -> bool:
        """Whether the agent is of a kind that we don't know, and so never type to."""
        if self._task.harness in self._setup.registry.harnesses:
            return False
        if self._task.harness and self.host is None:
            return True
        return self.obstacle() in UNREADABLE

    def _call(self, operation: str, returns: Any, **arguments: object) -> Any:
        if self.host is not None:
            return Host(self.host, self._setup).call(operation, returns, **arguments)
        return function_of(OPERATIONS[operation])(self._setup, **arguments)
