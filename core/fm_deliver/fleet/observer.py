"""Rounds over one server's panes. A server that can't be reached has lost no agent.

Of several watches on one journal, the one with a server's lock observes it. The rest stand by.
"""

import threading
import time
from collections.abc import Mapping, Sequence
from functools import partial

from fm_deliver.composer.identify import identify
from fm_deliver.fleet.duties import Changes, DutyThreads, Servers
from fm_deliver.fleet.watched_pane import QuietExcuse, WatchedPane
from fm_deliver.journal import sightings
from fm_deliver.journal.pruning import prune_records
from fm_deliver.journal.sightings import CONFIRM_EVERY_SECONDS, Sighting
from fm_deliver.model.errors import BackendError, Error, InputError, PluginError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target, parse_target
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.locks import lock
from fm_deliver.places.setup import Setup

_SHARED_SECONDS = 0.4
_RECHECK_SECONDS = 30
"""Each round also captures one pane that has gone this long without, in case a change was mute."""
_SERVER_TROUBLE = (Reason.NO_SERVER, Reason.BACKEND_TIMEOUT, Reason.BAD_PLUGIN)
_ROUND_SECONDS = 1
_ABSENT_SECONDS = {"default": 2, "other": 10, "not installed": 30}
"""The pause between tries at a server that is not running."""
_ONCE_SECONDS = 5
"""How long a single pass waits to be sure that a turn has ended."""


def server_key(name: str, changes: Changes) -> str:
    key = str(Target(backend=name, server=changes.backend.server or None, address=""))
    return key.encode(errors="backslashreplace").decode()  # A socket's path may not be UTF-8.


class Observer:
    def __init__(
        self, setup: Setup, name: str, changes: Changes, excuses: Sequence[QuietExcuse]
    ) -> None:
        """The caller holds the server's lock, so nobody else writes its sightings."""
        self._setup, self._name, self._changes, self._excuses = setup, name, changes, excuses
        self._server = server_key(name, changes)
        self._panes: dict[str, WatchedPane] = {}
        self._previous: float | None = None
        self._confirmed = float("-inf")
        for key, seen in sightings.on_server(setup.journal, self._server).items():
            self._add(parse_target(key, [name]).address, seen)

    @property
    def unsettled(self) -> bool:
        return any(pane.unsettled for pane in self._panes.values())

    @property
    def has_agents(self) -> bool:
        return any(pane.seen for pane in self._panes.values())

    def round(self) -> None:
        began = time.time()
        try:
            self._visit_all(self._listed())
        except BackendError as error:
            self._previous = None
            if error.reason is Reason.NO_SERVER:
                for pane in self._panes.values():
                    if pane.has_lost_its_process():
                        pane.gone(Reason.NO_SERVER)
            raise
        self._previous = began

    def _listed(self) -> Mapping[str, str | None]:
        """The panes that may hold an agent, each with its fingerprint if the backend gives one."""
        if (fingerprints := self._changes.fingerprints(_SHARED_SECONDS)) is not None:
            return fingerprints
        harnesses, clients = self._setup.registry.harnesses, self._setup.registry.clients
        return {
            pane.address: None
            for pane in self._changes.backend.panes()
            if identify(pane.foreground, harnesses, clients).kind not in ("shell", "program")
        }

    def _visit_all(self, listed: Mapping[str, str | None]) -> None:
        self._panes = {a: pane for a, pane in self._panes.items() if pane.seen or a in listed}
        for address in listed:
            if address not in self._panes:
                self._add(address, None)
        stalest = min(self._panes.values(), key=lambda pane: pane.captured, default=None)
        if stalest and time.monotonic() - stalest.captured > _RECHECK_SECONDS:
            stalest.fingerprint = None
        current = [
            pane.endpoint.key
            for address, pane in self._panes.items()
            if self._visit(pane, listed.get(address)) and pane.seen
        ]
        if time.monotonic() - self._confirmed >= CONFIRM_EVERY_SECONDS:
            self._confirmed = time.monotonic()
            sightings.confirm(self._setup.journal, current)

    def _visit(self, pane: WatchedPane, fingerprint: str | None) -> bool:
        """False if the pane could not be read."""
        try:
            if not fingerprint or fingerprint != pane.fingerprint or pane.has_lost_its_process():
                pane.capture()
                pane.fingerprint = fingerprint
        except BackendError as error:
            if error.reason in _SERVER_TROUBLE:
                raise  # Every further pane could take as long.
            if error.reason is Reason.NO_PANE:
                pane.gone(Reason.NO_PANE)
            return False
        pane.review(self._previous, self._excuses)
        return True

    def _add(self, address: str, seen: Sighting | None) -> None:
        target = Target(backend=self._name, address=address)
        endpoint = Endpoint(self._setup, target, self._changes.backend)
        self._panes[address] = WatchedPane(self._setup, self._server, endpoint, seen)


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
