"""`watch --exec`: a command that is started for each event.

An event is acknowledged as soon as its command has started. From then on the command needs nothing
from us: it has its own session, and its input is a file.
"""

import os
import shlex
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress

import msgspec

from fm_deliver.fleet.event_filter import is_of
from fm_deliver.journal import events
from fm_deliver.model.errors import BackendError, InputError, JournalError
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason
from fm_deliver.places.locks import lock
from fm_deliver.places.setup import Setup
from fm_deliver.plugin.programs import as_input

_HEAD_START_SECONDS = 1
"""Quick commands so run in the order of their events, and a slow one is not waited for."""
_MOST_AT_ONCE = 32
_STDERR = 2


class EventCommand:
    def __init__(self, setup: Setup, command: str | Sequence[str], kinds: list[str]) -> None:
        self._setup, self._database, self._kinds = setup, setup.journal.database, kinds
        self._command = command
        self.consumer = events.own_consumer("exec", command, sorted(set(kinds)))
        self._running: list[threading.Thread] = []
        self._started = 0
        """So that an event which a full disk can't acknowledge is not run again and again."""
        self._next_start = 0.0

    def check(self) -> None:
        if not shutil.which(program := self._argv()[0]):
            detail = (
                f"There is no program {program!r} to run for events. Install it, or give its "
                "full path."
            )
            raise InputError(Reason.PROGRAM_MISSING, detail)

    def step(self) -> bool:
        """True if an event was dealt with."""
        if self._running:
            self._running[-1].join(max(self._next_start - time.monotonic(), 0))
        self._running = [thread for thread in self._running if thread.is_alive()]
        if len(self._running) >= _MOST_AT_ONCE or not self._waiting():
            return False
        with lock(self._setup.state, self.consumer, 0):
            if not (waiting := self._waiting()):
                return False
            due = next(filter(self._is_wanted, waiting), None)
            if due:
                self._started = due.seq
                self._start(due)
            events.acknowledge(self._database, self.consumer, (due or waiting[-1]).seq)
        return True

    def is_done(self) -> bool:
        return not (self._waiting() or any(thread.is_alive() for thread in self._running))

    def _waiting(self) -> list[Event]:
        return events.unacknowledged(self._database, self.consumer, most=100)

    def _is_wanted(self, event: Event) -> bool:
        fresh = event.seq > self._started and event.kind != "exec_failed"
        return fresh and is_of(event, self._kinds)

    def _argv(self) -> list[str]:
        try:
            command = self._command
            program, *arguments = shlex.split(command) if isinstance(command, str) else command
        except ValueError:
            detail = "The command for events is blank, or has a quote that is not closed."
            raise InputError(Reason.BAD_ARGUMENT, detail) from None
        return [os.path.expanduser(program), *arguments]

    def _start(self, event: Event) -> None:
        try:
            with ExitStack() as files:
                stdin = as_input(msgspec.json.encode(event) + b"\n", files)
                process = subprocess.Popen(
                    self._argv(), stdin=stdin, stdout=_STDERR, start_new_session=True
                )
        except (OSError, ValueError, InputError, BackendError) as error:
            self._failed(event, f"could not start: {str(error).rstrip('.')}", None)
            return
        thread = threading.Thread(target=self._follow, args=(process, event), daemon=True)
        thread.start()
        self._running = [*self._running, thread]
        self._next_start = time.monotonic() + _HEAD_START_SECONDS

    def _follow(self, process: "subprocess.Popen[bytes]", event: Event) -> None:
        limit = self._setup.config.watch.exec_timeout
        with suppress(JournalError):
            try:
                if status := process.wait(limit):
                    self._failed(event, f"ended with status {status}", status)
            except subprocess.TimeoutExpired:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
                self._failed(event, f"was killed after {limit:g} s", process.wait())

    def _failed(self, event: Event, what: str, status: int | None) -> None:
        failure = Event(
            kind="exec_failed",
            reason=Reason.ACTION_FAILED,
            detail=f"The command for event {event.seq} {what}. It is not run again for that event.",
            data={"event": event.seq, "status": status},
        )
        events.record(self._database, failure)
