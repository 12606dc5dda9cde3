"""This machine's listing, again and again. Only the panes that have changed are read anew."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from fm_deliver.fleet.listing import assembled, dead_agents, row_of
from fm_deliver.fleet.rows import AgentRow, Overview, backlogs
from fm_deliver.journal.outbox import Backlog
from fm_deliver.model.backend import Backend
from fm_deliver.model.errors import Error
from fm_deliver.model.target import Target
from fm_deliver.places import aliases
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.names import name_of
from fm_deliver.places.setup import Setup
from fm_deliver.places.survey import AT_ONCE, Agents, Finding, agents_on, look_at, survey

_LOG_LAG_SECONDS = 3
"""An agent's log is read for this long after its screen last changed."""
_RECHECK_SECONDS = 10
"""Each round also captures one pane that has gone this long without, in case a change was mute."""


@dataclass
class _Pane:
    fingerprint: str
    captured: float
    agent: tuple[Endpoint, Look] | None


@dataclass
class _Row:
    row: AgentRow
    look: Look
    backlog: Backlog | None
    made: float
    moved: float
    """When the screen last changed."""

    def holds(self, look: Look, backlog: Backlog | None) -> bool:
        at_rest = self.row.reading.activity != "busy" and self.made - self.moved > _LOG_LAG_SECONDS
        return at_rest and look is self.look and backlog is None and self.backlog is None


class Relisting:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._panes: dict[tuple[str, str | None], dict[str, _Pane]] = {}
        self._rows: dict[str, _Row] = {}
        self._dead: Agents = []
        self._dead_among: object = None
        self._dead_sought = float("-inf")

    def listing(self) -> Overview:
        setup = self._setup
        stored = backlogs(setup)
        agents, errors = survey(setup, remembered=True, find=self._agents_on)
        agents += self._dead_agents(stored, {endpoint.key for endpoint, _ in agents})
        aliased = aliases.by_pane(setup)
        self._rows = {
            endpoint.key: self._row(endpoint, look, stored.pop(endpoint.key, None), aliased)
            for endpoint, look in agents
        }
        return assembled([_aged(each) for each in self._rows.values()], errors, stored)

    def _agents_on(
        self, setup: Setup, server: Target, backend: Backend, only: Collection[str] | None
    ) -> Finding:
        before = self._panes.pop((str(server.backend), server.server), {})
        try:
            fingerprints = backend.fingerprints()
        except Error as error:
            return [], error
        if fingerprints is None:
            return agents_on(setup, server, backend, only)
        listed = [address for address in fingerprints if only is None or address in only]
        panes = {
            address: before[address]
            for address in listed
            if address in before and before[address].fingerprint == fingerprints[address]
        }
        now = time.monotonic()
        stalest = min(panes, key=lambda address: panes[address].captured, default=None)
        if stalest is not None and now - panes[stalest].captured > _RECHECK_SECONDS:
            del panes[stalest]
        changed = {address for address in listed if address not in panes}
        if len(changed) > AT_ONCE:  # Then it pays to ask first which of them are shells.
            found, trouble = agents_on(setup, server, backend, changed)
        else:
            targets = (replace(server, address=address) for address in changed)
            found, trouble = look_at([Endpoint(setup, target, backend) for target in targets])
        agents = {endpoint.address: (endpoint, look) for endpoint, look in found}
        for address in agents if trouble else changed:
            panes[address] = _Pane(fingerprints[address], now, agents.get(address))
        self._panes[str(server.backend), server.server] = panes
        return [agent for a in listed if a in panes and (agent := panes[a].agent)], trouble

    def _dead_agents(self, stored: dict[str, Backlog], alive: set[str]) -> Agents:
        among, now = (dict(stored), alive), time.monotonic()
        if among != self._dead_among or now - self._dead_sought > _RECHECK_SECONDS:
            self._dead = dead_agents(self._setup, stored, alive)
            self._dead_among, self._dead_sought = among, now
        return self._dead

    def _row(
        self, endpoint: Endpoint, look: Look, backlog: Backlog | None, aliased: aliases.ByPane
    ) -> _Row:
        kept, now = self._rows.get(endpoint.key), time.monotonic()
        if kept and kept.holds(look, backlog):
            kept.row = replace(kept.row, name=name_of(self._setup, endpoint, look, aliased))
            return kept
        moved = kept.moved if kept and kept.look.capture == look.capture else now
        row = row_of(self._setup, endpoint, look, backlog, aliased)
        return _Row(row, look, backlog, time.monotonic(), moved)


def _aged(kept: _Row) -> AgentRow:
    if kept.row.activity_ms is None:
        return kept.row
    since = round((time.monotonic() - kept.made) * 1000)
    return replace(kept.row, activity_ms=kept.row.activity_ms + since)
