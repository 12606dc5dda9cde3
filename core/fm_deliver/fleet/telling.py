"""Passing events on while a watch runs: to a command, and to a lead agent.

Each has a thread, and outlasts the watch's duties, so that it gets their last events too.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from fm_deliver.fleet.digest import Digest
from fm_deliver.fleet.duties import DutyThreads
from fm_deliver.fleet.event_command import EventCommand
from fm_deliver.fleet.event_filter import check_kinds
from fm_deliver.journal import events
from fm_deliver.model.errors import DiskFullError, Error, InputError
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason
from fm_deliver.places.setup import Setup

_ROUND_SECONDS = 0.2


class Telling:
    def __init__(
        self, setup: Setup, command: str | Sequence[str] | None, lead: str | None, kind: list[str]
    ) -> None:
        """What is None comes from the config. An empty `command` or `lead` turns that off."""
        self._setup, config = setup, setup.config.watch
        self._threads, self._ending = DutyThreads(), threading.Event()
        self._faults: list[Event] = []
        kinds = kind or list(config.kind)
        words = config.exec if command is None else command
        target = config.digest_to if lead is None else lead
        self._command = EventCommand(setup, words, kinds) if words else None
        self._digest = Digest(setup, target, kinds) if target else None
        if words or target:
            self._check(partial(check_kinds, setup, kinds), is_argument=bool(kind))
        elif kind:
            raise InputError(
                Reason.BAD_ARGUMENT,
                "Say where events of that kind should go: "
                "`fm-deliver watch --exec COMMAND` or `fm-deliver watch --digest-to TARGET`.",
            )
        if self._command:
            self._check(self._command.check, is_argument=command is not None)
        if self._digest:
            self._check(self._digest.check, is_argument=lead is not None)

    def start(self) -> None:
        """It may be called again, as after a full disk."""
        for teller in (self._command, self._digest):
            if teller and teller not in self._threads:
                events.subscribe(self._setup.journal.database, teller.consumer)
                self._threads.start(teller, partial(self._serve, teller.step))
        while self._faults:
            events.record(self._setup.journal.database, self._faults.pop())

    def tick(self) -> None:
        self._threads.raise_any_error()

    def pass_on_the_rest(self, stop: threading.Event, *, once: bool) -> None:
        """The digest comes first, since the command may have to say that it is stuck."""
        if self._digest:
            self._digest.hurry()
            while not (self._digest.has_tried(to_the_end=not once) or stop.wait(_ROUND_SECONDS)):
                self.tick()
        while self._command and not (self._command.is_done() or stop.wait(_ROUND_SECONDS)):
            self.tick()

    def finish(self) -> None:
        self._ending.set()
        self._threads.join()

    def _check(self, check: Callable[[], None], *, is_argument: bool) -> None:
        """A bad argument is refused. A bad config key must not stop the night's queue."""
        try:
            check()
        except Error as error:
            if is_argument:
                raise
            detail = f"In config.toml, under [watch]: {error.detail}"
            fault = Event(kind="duty_failed", reason=error.reason, detail=detail, needs_person=True)
            self._faults.append(fault)

    def _serve(self, step: Callable[[], bool]) -> None:
        while not self._ending.is_set():
            try:
                with suppress(DiskFullError):
                    if step():
                        continue
            except Error as error:
                if error.reason is not Reason.LOCKED:  # Another watch is at it.
                    raise
            self._ending.wait(_ROUND_SECONDS)
