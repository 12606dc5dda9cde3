"""Which pane the caller is in.

Its variables and its ancestors tell, unless one of those is a process that serves several panes.
That one has the variables and the parent of whichever pane started it. Then only the conversation
that the call names can lead to the pane.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import NamedTuple

import psutil

from fm_deliver.composer.identify import is_agent
from fm_deliver.model.capture import Process
from fm_deliver.model.errors import NotNowError
from fm_deliver.model.harness import Harness
from fm_deliver.model.reasons import Reason
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.plugin.process_table import birth_of, command_of
from fm_deliver.plugin.registry import Registry
from fm_deliver.turns.binding import Binder, bound_log

Ancestor = tuple[int, float]
"""An id and a start time, which on another host stand for no process."""
CALL_META: ContextVar[Mapping[str, object] | None] = ContextVar("call_meta", default=None)
"""The `_meta` of the MCP call that is being served."""


class Caller(NamedTuple):
    lineage: Sequence[Ancestor]
    """As far as it is this caller's alone."""
    shared: str | None = None
    """The harness whose shared process made the call."""
    sessions: frozenset[str] = frozenset()
    """The calling conversation, and the one that it is a part of."""

    def is_in(self, endpoint: Endpoint, look: Look | None = None) -> bool:
        """Raises if that can't be told."""
        if not self.shared and endpoint.backend.own_pane() == endpoint.address:
            return True
        look = look or endpoint.look()
        # An agent may hide the variables that name its pane from what it runs.
        if self.runs_in(look):
            return True
        reading = look.reading
        unseen = reading.harness is None and look.capture.foreground is None
        if not self.shared or reading.activity == "gone":
            return False
        if reading.harness != self.shared and not unseen:
            return False
        if self.sessions and (log := bound_log(endpoint, look)):
            return log.session in self.sessions
        if reading.activity == "idle" and not self._may_rest(endpoint, look):
            return False
        raise NotNowError(
            Reason.CALLER_UNKNOWN,
            f"{endpoint.target} may be your own pane: one {self.shared} process serves several "
            "panes, and it is not known which conversation is in that one. Nothing was done. If "
            "it is another agent's, try again once it is idle.",
        )

    def runs_in(self, look: Look) -> bool:
        return any(_is_among(each, self.lineage) for each in look.capture.foreground or ())

    def _may_rest(self, endpoint: Endpoint, look: Look) -> bool:
        """A subagent or a background command can call while its conversation is in no turn."""
        with suppress(Exception):  # A reader is a plugin.
            if binder := Binder.of(endpoint, look):
                logs = binder.reader.candidates(binder.agent)
                lasts = (log.last() for log in logs if log.session in self.sessions)
                return any(last and last.kind not in ("message", "reply") for last in lasts)
        return False


def ancestors() -> tuple[Ancestor, ...]:
    """This process first."""
    found, own = [], psutil.Process()
    with suppress(psutil.Error):
        for process in (own, *own.parents()):
            found.append((process.pid, birth_of(process)))
    return tuple(found)


def caller_of(registry: Registry, lineage: Sequence[Ancestor] | None = None) -> Caller:
    lineage = ancestors() if lineage is None else lineage
    harnesses, under_an_agent = registry.harnesses.values(), False
    for index, ancestor in enumerate(lineage):
        argv = _argv(ancestor)
        for harness in (each for each in harnesses if is_agent(Process(argv=argv), each)):
            under_an_agent, arguments = True, harness.shared.arguments
            if arguments and arguments.compiled.search(" ".join(argv[1:])):
                return Caller(lineage[:index], harness.name, _sessions(harness))
    # A command that has outlived its shell has lost the shared process as an ancestor.
    for harness in () if under_an_agent else harnesses:
        if sessions := _sessions(harness):
            return Caller(lineage, harness.name, sessions)
    return Caller(lineage)


def _sessions(harness: Harness) -> frozenset[str]:
    meta, rules = CALL_META.get(), harness.shared
    ids = map(os.getenv, rules.variables) if meta is None else map(meta.get, rules.meta)
    return frozenset(id for id in ids if id and isinstance(id, str))


def _argv(ancestor: Ancestor) -> tuple[str, ...]:
    pid, started = ancestor
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if birth_of(process) == started:
            return tuple(command_of(process))
    return ()


def _is_among(process: Process, lineage: Sequence[Ancestor]) -> bool:
    with suppress(psutil.Error):
        if process.pid:
            return (process.pid, birth_of(psutil.Process(process.pid))) in lineage
    return False
