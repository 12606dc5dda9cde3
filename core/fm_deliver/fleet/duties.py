"""What the duties of `watch` share: their threads, and the servers that they deal with."""

import threading
import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress

from fm_deliver.journal.outbox import Outbox
from fm_deliver.model.backend import Backend
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.target import parse_target
from fm_deliver.places.setup import Setup

Server = tuple[str, str | None]
"""A backend's name, and its server unless that is the default one."""


class DutyThreads:
    """What a thread raises is raised again in the loop of `watch`, which would else never know."""

    def __init__(self) -> None:
        self._threads: dict[Hashable, threading.Thread] = {}
        self._errors: list[Exception] = []

    def __contains__(self, key: Hashable) -> bool:
        return key in self._threads

    def start(self, key: Hashable, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        thread.start()
        self._threads[key] = thread

    def forget_ended(self) -> None:
        self._threads = {key: each for key, each in self._threads.items() if each.is_alive()}

    def raise_any_error(self) -> None:
        if self._errors:
            raise self._errors.pop()

    def join(self) -> None:
        for thread in self._threads.values():
            thread.join()
        self.raise_any_error()

    def _run(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._errors.append(error)


class Changes:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._turn = threading.Lock()
        self._asked = float("-inf")
        self._answer: Mapping[str, str] | None = None

    def fingerprints(self, max_age: float) -> Mapping[str, str] | None:
        """As `Backend.fingerprints`, from at most `max_age` seconds ago."""
        with self._turn:
            if (now := time.monotonic()) - self._asked >= max_age:
                self._answer = self.backend.fingerprints()
                self._asked = now
            return self._answer


class Servers:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._changes: dict[Server, Changes] = {}

    def to_observe(self) -> set[Server]:
        """Each backend's own servers, and every other on which the journal knows a pane."""
        backends = self._setup.registry.backends
        found: set[Server] = {(name, None) for name in backends}
        for name in backends:
            # Its observer loads a backend, so that one that hangs there holds up no other.
            if usual := self._changes.get((name, None)):
                with suppress(Error):
                    found |= {(name, server) for server in usual.backend.other_servers()}
        for pane in Outbox(self._setup.journal).known_panes(sighted=True):
            with suppress(InputError):
                target = parse_target(pane, backends)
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
