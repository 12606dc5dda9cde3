"""The multiplexer servers that `watch` deals with."""

from contextlib import suppress

from fm_deliver.api.setup import Setup
from fm_deliver.fleet.changes import Changes
from fm_deliver.model.errors import InputError
from fm_deliver.model.target import parse_target

Server = tuple[str, str | None]
"""A backend's name, and its server unless that is the default one."""

_KNOWN_PANES = """SELECT pane FROM launches
    UNION SELECT pane FROM outbox CROSS JOIN messages USING (id)
    UNION SELECT min(pane) FROM sightings GROUP BY server"""


class Servers:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._changes: dict[Server, Changes] = {}

    def to_observe(self) -> set[Server]:
        """Each backend's default server, and every other on which the journal knows a pane."""
        backends = self._setup.registry.backends
        found: set[Server] = {(name, None) for name in backends}
        for (pane,) in self._setup.journal.database.query(_KNOWN_PANES):
            with suppress(InputError):
                target = parse_target(str(pane), backends)
                if target.backend:
                    found.add((target.backend, target.server))
        # Another process's private panes can't be seen from here, and would pass for gone.
        return {server for server in found if not backends[server[0]].private}

    def changes(self, name: str, server: str | None) -> Changes:
        """The same object for every way of naming a server."""
        if (name, server) not in self._changes:
            backend = self._setup.registry.backend(name, server)
            shared = self._changes.setdefault((name, backend.server or None), Changes(backend))
            self._changes[name, server] = shared
        return self._changes[name, server]
