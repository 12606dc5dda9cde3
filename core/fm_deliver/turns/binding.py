"""Which log is this pane's. A log is bound only when that is certain.

Either the reader ties it to the process or to the pane's title, or a message that we gave to this
run of the agent has appeared in exactly one of the directory's logs. Or the agent is alone in its
directory, and its screen shows what the newest log ends with. Readers are plugins, and logs are
other programs' files, so any failure of either means only that no log is bound.
"""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Self

from msgspec import json
from msgspec.structs import replace

from fm_deliver import turns
from fm_deliver.journal.marks import Mark, Pins, Records, RunRecord
from fm_deliver.model.capture import AgentRun, Process
from fm_deliver.model.harness import Harness
from fm_deliver.model.session_log import AgentStatus, LogEvent, RunningAgent, SessionLog
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.locks import lock
from fm_deliver.plugin.processes import facts_of

_LOCK_SECONDS = 2
_UNPROVEN_SECONDS = 60
"""Later than this, text that we never saw go in may be a person's, typed to another agent."""
_COMPARED = 40
_TELLING = 20
"""In letters and digits. Fewer may be a part of any screen."""


def bound_log(endpoint: Endpoint, look: Look) -> SessionLog | None:
    """The conversation that the agent in `look` is in, or None unless that is certain."""
    with suppress(Exception):
        if binder := Binder.of(endpoint, look):
            return binder.bound()
    return None


def status_of(endpoint: Endpoint, look: Look) -> AgentStatus | None:
    with suppress(Exception):
        if binder := Binder.of(endpoint, look):
            return binder.reader.status_of(binder.agent)
    return None


@contextmanager
def ending(endpoint: Endpoint, look: Look) -> Iterator[None]:
    """The block ends the agent or raises. Its conversation is remembered, for a later resume."""
    binder = log = None
    with suppress(Exception):
        binder = Binder.of(endpoint, look)
        log = binder and binder.bound()
    yield
    if binder and log:
        with suppress(Exception), binder.editing() as record:
            record.place, record.final = log.place, True


def last_log(
    harness: Harness, run: AgentRun, cwd: str, env: Mapping[str, str], state: Path
) -> SessionLog | None:
    """The conversation that an ended run was in, unless that is unsure or another agent has it."""
    cwd = os.path.realpath(cwd)
    with suppress(Exception):
        if record := Records(state, harness.name, cwd).get(run):
            agent = RunningAgent(processes=(), cwd=cwd, env=env, since=record.since)
            binder = Binder(harness, run, (), state, agent)
            if log := binder.bound():
                with binder.editing():
                    taken = {each.place for each in binder.neighbours() if each.run.lives()}
                return None if log.place in taken else log
    return None


def left_no_log(
    harness: Harness, run: AgentRun, cwd: str, env: Mapping[str, str], state: Path
) -> bool:
    """Whether an ended run surely had no conversation: it resumed none, and logged none."""
    cwd = os.path.realpath(cwd)
    with suppress(Exception):
        record, reader = Records(state, harness.name, cwd).get(run), reader_of(harness)
        if not (record and reader) or record.place:
            return False
        if any(mark.positions.get(mark.expected or "") for mark in record.pending):
            return False
        agent = RunningAgent(processes=(), cwd=cwd, env=env, since=record.since)
        return not any(log.last() for log in reader.candidates(agent))
    return False


def reader_of(harness: Harness) -> type[SessionLog] | None:
    if not harness.log.reader:
        return None
    module, _, name = harness.log.reader.partition(":")
    reader: type[SessionLog] = getattr(import_module(module), name)
    return reader


class Binder:
    """The logs of one run of an agent. Its methods raise whatever the reader raises."""

    def __init__(
        self,
        harness: Harness,
        run: AgentRun,
        processes: Sequence[Process],
        state: Path,
        ended: RunningAgent | None = None,
    ) -> None:
        """`ended` stands for a process that can no longer be asked."""
        reader = reader_of(harness)
        if reader is None:
            raise LookupError(f"{harness.name} has no log reader")
        self.harness, self.reader, self.run, self._state = harness, reader, run, state
        self.agent = ended or _running(run, processes)
        self.title: str | None = None
        self.shown: Sequence[str] = ()
        """The conversation on its screen."""

    @cached_property
    def records(self) -> Records:
        return Records(self._state, self.harness.name, self.agent.cwd)

    @classmethod
    def of(cls, endpoint: Endpoint, look: Look) -> Self | None:
        name = look.reading.harness
        harness = endpoint.registry.harnesses[name] if name else None
        if not (harness and harness.log.reader and look.occupant.pid):
            return None
        binder = cls(harness, look.occupant, look.capture.foreground or (), endpoint.setup.state)
        binder.title = look.capture.title
        binder.shown = look.reading.layout.history
        return binder

    def bound(self) -> SessionLog | None:
        if owned := self.reader.owned_by(self.agent):
            return owned
        record = self.settled()
        # A title can show a message before any log has it, and so name a twin's conversation.
        title = None if any(mark.idle for mark in record.pending) else self.title
        if title and (titled := self.reader.titled(self.agent, title)):
            return titled
        if record.place is not None:
            log = self.reader(record.place)
            if record.final or not self._may_have_left(log, record):
                return log
        return self._recognised() if self.shown else None

    def settled(self) -> RunRecord:
        """The run's record, after looking in the logs for each message that was on its way."""
        record = self._record()
        if not record.pending:
            return record
        with self.editing() as record:
            self.settle(record)
        return record

    @contextmanager
    def editing(self) -> Iterator[RunRecord]:
        with lock(self._state, self.records.name, time.monotonic() + _LOCK_SECONDS):
            record = self._record()
            before = json.encode(record)
            yield record
            if json.encode(record) != before:
                self.records.save(record)

    def settle(self, record: RunRecord) -> None:
        """The caller has the lock, and saves the record."""
        if record.pending:
            self.settle_by(record, *self.logs())

    def logs(self) -> tuple[SessionLog | None, Sequence[SessionLog]]:
        """The log that is tied to the process, if any, and all that may be this run's."""
        owned = self.reader.owned_by(self.agent)
        return owned, [owned] if owned else self.reader.candidates(self.agent)

    def settle_by(
        self, record: RunRecord, owned: SessionLog | None, logs: Sequence[SessionLog]
    ) -> None:
        for mark in list(record.pending):
            if place := _find(mark, logs, owned.place if owned else None):
                mark.place = record.place = place
                record.others = {log.place: log.end() for log in logs if log.place != place}
                # Messages go in by turns, so an earlier one that is still missing was dropped.
                del record.pending[: record.pending.index(mark) + 1]
                Pins(self._state).update(mark)

    def neighbours(self) -> Iterator[RunRecord]:
        """The records of the directory's other runs, settled. The caller has the lock."""
        for record in self.records.beside(self.run):
            if record.pending and record.run.lives():
                with suppress(Exception):
                    Binder(self.harness, record.run, record.processes, self._state).settle(record)
                    self.records.save(record)
            yield record

    def _record(self) -> RunRecord:
        if record := self.records.get(self.run):
            return record
        # Arguments can hold a prompt, so they are not stored.
        processes = tuple(replace(process, argv=()) for process in self.agent.processes)
        return RunRecord(run=self.run, processes=processes, since=self.agent.since)

    def _recognised(self) -> SessionLog | None:
        """The screen rules out an agent that has been in the directory, and has gone again."""
        logs = self.reader.candidates(self.agent)
        lasts = [(last, log) for log in logs if (last := log.last()) and last.time]
        lasts.sort(key=lambda each: each[0].time or 0)
        # An agent shows the words of another that it runs as a tool, in a turn of its own.
        if not lasts or any(last.kind in ("message", "reply") for last, _ in lasts[:-1]):
            return None
        log = lasts[-1][1]
        if not (self.run.pid and _is_shown(log.recent(), self.agent.since, self.shown)):
            return None
        if not turns.alone.is_alone(self.run.pid, self.agent.cwd, self.harness):
            return None
        with self.editing() as record:
            # One that had it after this run began was a neighbour, and no forerunner.
            for other in self.neighbours():
                if other.place == log.place and other.since > self.agent.since:
                    return None
            record.place = log.place
            record.others = {each.place: each.end() for each in logs if each is not log}
        return log

    def _may_have_left(self, log: SessionLog, record: RunRecord) -> bool:
        """Whether a log that is nobody else's has had the last word in this directory."""
        grown = [
            other
            for other in self.reader.candidates(self.agent)
            if other.place != log.place and other.end() != record.others.get(other.place)
        ]
        if not grown:
            return False
        with self.editing():
            taken = {neighbour.place for neighbour in self.neighbours()}
        ours = log.last()
        since = (ours and ours.time) or 0
        strangers = (other.last() for other in grown if other.place not in taken)
        return any(last is None or last.time is None or last.time > since for last in strangers)


def _is_shown(events: Sequence[LogEvent], since: float, rows: Sequence[str]) -> bool:
    """Whether the rows have the newest message of this run, or the end of the newest reply."""
    newest = {event.kind: _letters(event.text) for event in events if (event.time or 0) >= since}
    message, reply = newest.get("message", ""), newest.get("reply", "")
    shown = _letters("".join(rows))
    if len(message) < _TELLING:
        if message and message in map(_letters, rows):
            return True
    elif message[:_COMPARED] in shown or message[-_COMPARED:] in shown:
        return True
    return len(reply) >= _TELLING and reply[-_COMPARED:] in shown


def _letters(text: str) -> str:
    """Agents wrap text, frame it, and draw its Markdown."""
    return "".join(filter(str.isalnum, text))


def _running(run: AgentRun, processes: Sequence[Process]) -> RunningAgent:
    if run.pid is None:
        raise LookupError("the run has no process")
    cwd, env, since = facts_of(run.pid)
    return RunningAgent(
        processes=tuple(sorted(processes, key=lambda process: process.pid != run.pid)),
        cwd=cwd,
        env=env,
        since=since,
    )


def _find(mark: Mark, logs: Sequence[SessionLog], owned: str | None) -> str | None:
    """The one log that has gained the message. The mark moves on in the others."""
    found = {}
    for log in logs:
        if not (owned or log.place == mark.expected) and mark.contested:
            continue
        with suppress(FileNotFoundError):
            events, end = log.after(mark.positions.get(log.place, 0))
            if event := next((each for each in events if mark.fits(each, log.place)), None):
                found[log.place] = event
            elif mark.positions.get(log.place):
                mark.positions[log.place] = end
    if len(found) != 1:
        mark.contested |= bool(found)
        return None
    [(place, event)] = found.items()
    prompt = (event.time or time.time()) - mark.time < _UNPROVEN_SECONDS
    return place if mark.proven or prompt or place in (owned, mark.expected) else None
