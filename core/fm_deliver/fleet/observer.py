"""Rounds over one server's panes. A server that can't be reached has lost no agent."""

import time
from collections.abc import Mapping, Sequence

from fm_deliver.api.setup import Setup
from fm_deliver.composer.identify import identify
from fm_deliver.delivery import sightings
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.delivery.sightings import CONFIRM_EVERY_SECONDS, Sighting
from fm_deliver.fleet.changes import Changes
from fm_deliver.fleet.watched_pane import QuietExcuse, WatchedPane
from fm_deliver.model.errors import BackendError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target, parse_target

_SHARED_SECONDS = 0.4
_RECHECK_SECONDS = 30
"""Each round also captures one pane that has gone this long without, in case a change was mute."""
_SERVER_TROUBLE = (Reason.NO_SERVER, Reason.BACKEND_TIMEOUT, Reason.BAD_PLUGIN)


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
        harnesses = self._setup.registry.harnesses
        return {
            pane.address: None
            for pane in self._changes.backend.panes()
            if identify(pane.foreground, harnesses).kind not in ("shell", "program")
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
        endpoint = Endpoint(self._setup.registry, target, self._changes.backend)
        self._panes[address] = WatchedPane(self._setup, self._server, endpoint, seen)
