"""The duty of noticing what agents do. Each server has a thread, so none holds up another.

Of several watches on one journal, the one with a server's lock observes it. The rest stand by.
"""

import threading
import time
from collections.abc import Sequence
from functools import partial

from fm_deliver.api.setup import Setup
from fm_deliver.delivery.lock import lock
from fm_deliver.delivery.pruning import prune_records
from fm_deliver.fleet.changes import Changes
from fm_deliver.fleet.duty_threads import DutyThreads
from fm_deliver.fleet.observer import Observer, server_key
from fm_deliver.fleet.servers import Servers
from fm_deliver.fleet.watched_pane import QuietExcuse
from fm_deliver.model.errors import BackendError, Error, InputError, PluginError
from fm_deliver.model.reasons import Reason

_ROUND_SECONDS = 1
_ABSENT_SECONDS = {"default": 2, "other": 10, "not installed": 30}
"""The pause between tries at a server that is not running."""
_ONCE_SECONDS = 5
"""How long a single pass waits to be sure that a turn has ended."""


class Observation:
    def __init__(
        self, setup: Setup, servers: Servers, excuses: Sequence[QuietExcuse], *, once: bool
    ) -> None:
        self._setup, self._servers, self._excuses, self._once = setup, servers, excuses, once
        self._threads = DutyThreads()
        self._ending = threading.Event()
        self._due = float("-inf")
        self._broken: set[str] = set()

    def tick(self) -> None:
        self._threads.raise_any_error()
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _ROUND_SECONDS
        for server in self._servers.to_observe():
            if server not in self._threads:
                self._threads.start(server, partial(self._serve, *server))
        prune_records(self._setup.journal.database, self._setup.config.journal.keep_days)

    def finish(self) -> None:
        if not self._once:
            self._ending.set()
        self._threads.join()

    def _serve(self, name: str, server: str | None) -> None:
        try:
            changes = self._servers.changes(name, server)
        except (BackendError, InputError, PluginError) as error:
            self._note(name, error)
            return
        while not self._observe_unless_taken(name, changes, default=server is None):
            if self._once or self._ending.wait(_ROUND_SECONDS):
                return

    def _observe_unless_taken(self, name: str, changes: Changes, *, default: bool) -> bool:
        try:
            with lock(self._setup.state, f"observing {server_key(name, changes)}", 0):
                observer = Observer(self._setup, name, changes, self._excuses)
                self._make_rounds(name, observer, default=default)
        except Error as error:
            if error.reason is not Reason.LOCKED:
                raise
            return False
        return True

    def _make_rounds(self, name: str, observer: Observer, *, default: bool) -> None:
        last_chance = time.monotonic() + _ONCE_SECONDS
        while True:
            pause = _ROUND_SECONDS
            try:
                observer.round()
            except BackendError as error:
                self._note(name, error)
                if self._once:
                    return
                if error.reason is Reason.BACKEND_MISSING:
                    pause = _ABSENT_SECONDS["not installed"]
                elif error.reason is Reason.NO_SERVER and not observer.has_agents:
                    pause = _ABSENT_SECONDS["default" if default else "other"]
            if self._once and not (observer.unsettled and time.monotonic() < last_chance):
                return
            if self._ending.wait(pause):
                return

    def _note(self, name: str, error: Error) -> None:
        if error.reason is Reason.BAD_PLUGIN and name not in self._broken:
            self._broken.add(name)
            self._setup.registry.pass_over(name, error.detail)
