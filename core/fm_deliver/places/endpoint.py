"""One pane on one server: the only place where the core looks at a pane or writes to it."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from fm_deliver.composer.identify import agent_process
from fm_deliver.composer.read import read
from fm_deliver.model.backend import Backend
from fm_deliver.model.capture import AgentRun, Capture
from fm_deliver.model.errors import BackendError, Error, InputError
from fm_deliver.model.extensions import Alias
from fm_deliver.model.keys import parse_key
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target, parse_target
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import is_called_off, looks
from fm_deliver.plugin.registry import Registry
from fm_deliver.screen.grid import Grid

if TYPE_CHECKING:
    from fm_deliver.journal.messages import Journal

_KEY_SECONDS = 5
"""How long an agent may take to draw one key of an erasure."""
_UNSEEN_KEY_SECONDS = 0.3
"""The time that it gets to read a key whose effect doesn't show."""
_ANY_KEY_SECONDS = 1
"""The same for a key of the user's choice, which may or may not show."""


class Look(Struct, frozen=True):
    capture: Capture
    reading: Reading
    occupant: AgentRun
    time: float
    """By `time.monotonic`, once the capture had come."""


class Endpoint:
    host = None

    def __init__(
        self, setup: Setup, target: Target, backend: Backend, harness: str | None = None
    ) -> None:
        """`target` has the backend's name and the pane's own address."""
        self.setup, self.registry = setup, setup.registry
        self.backend = backend
        self.address = target.address
        self.harness = harness and self.registry.harness(harness).name
        self.target = str(target)
        self.asked = self.target
        """As the caller wrote it."""
        self.key = str(replace(target, server=backend.server or None))
        """The same for every way of naming this pane, from any process."""
        self.alias: Alias | None = None
        """The plugin's name that led here, if one did."""
        self._last_read: tuple[tuple[Capture, str | None], Reading] | None = None

    @property
    def journal(self) -> "Journal":
        return self.setup.journal

    def look(self, harness: str | None = None) -> Look:
        try:
            capture = self.backend.capture(self.address)
        except BackendError as error:
            if not (error.reason is Reason.BACKEND_ERROR and is_called_off()):
                raise
            # Ctrl-C also ends a client that is too young to have a session of its own.
            capture = self.backend.capture(self.address)
        return self.look_at(capture, harness)

    def look_at(self, capture: Capture, harness: str | None = None) -> Look:
        captured, harnesses = time.monotonic(), self.registry.harnesses
        given, last = (capture, harness or self.harness), self._last_read
        if last and last[0] == given:  # As while an agent has yet to draw.
            reading = last[1]
        else:
            reading = read(capture, harnesses, given[1], self.registry.clients)
            reading = replace(reading, target=self.target)
            self._last_read = given, reading
        occupant = AgentRun(pane=capture.identity)
        if reading.harness and capture.foreground:
            process = agent_process(capture.foreground, harnesses[reading.harness])
            if process:
                occupant = replace(occupant, pid=process.pid, started=process.started)
        return Look(capture, reading, occupant, captured)

    def check_takes_messages(self) -> None:
        if self.alias and self.alias.no_messages:
            raise InputError(Reason.UNSUPPORTED, self.alias.no_messages)

    def before_write(self) -> None:
        if self.alias and self.alias.check:
            self.alias.check()

    def paste(self, pieces: Sequence[str], seen: Look) -> None:
        self.before_write()
        name = seen.reading.harness
        lapses = name and self.registry.harness(name).paste.mode_lapses
        paste = self.backend.paste_bracketed if lapses else self.backend.paste
        for index, piece in enumerate(pieces):
            try:
                paste(self.address, piece, seen.capture)
            except BackendError as error:
                error.maybe_written |= index > 0
                raise

    def press(self, keys: Sequence[str], seen: Look) -> None:
        self.before_write()
        if len(keys) > 1 and self.takes_lone_keys(seen):
            self._erase_singly(keys, seen)
        else:
            self.backend.press(self.address, keys, seen.capture)

    def takes_lone_keys(self, seen: Look) -> bool:
        name = seen.reading.harness
        return bool(name and self.registry.harness(name).paste.lone_keys)

    def _erase_singly(self, keys: Sequence[str], seen: Look) -> None:
        """Stops where a key has not shortened the text. The caller's next look finds the rest."""
        blanks = 0  # Where no caret shows, neither do the blanks that end the text.
        for index, key in enumerate(keys):
            before = seen.reading.text or ""
            try:
                self.backend.press(self.address, [key], seen.capture)
                seen = self._redrawn(seen, _UNSEEN_KEY_SECONDS if blanks else _KEY_SECONDS)
            except BackendError as error:
                error.maybe_written |= index > 0 or error.reason is not Reason.WRITE_REFUSED
                raise
            after = seen.reading.text
            if after is None or len(after) > len(before) or (after == before and not blanks):
                return
            blanks = blanks - 1 if after == before else max(len(before) - len(after) - 1, 0)

    def _redrawn(self, seen: Look, seconds: float) -> Look:
        for waited in looks(stoppable=False):
            now = self.look(seen.reading.harness)
            drawn = now.reading.reason is not Reason.NO_COMPOSER
            if (drawn and now.reading.text != seen.reading.text) or waited >= seconds:
                break
        return now


def backend_of(registry: Registry, written: str) -> tuple[Target, Backend]:
    """For a target that was written down with its backend, such as an `Endpoint.key`."""
    target = parse_target(written, registry.backends)
    if target.backend is None:
        raise Error(Reason.BACKEND_MISSING, f"The backend of {written} is not loaded.")
    return target, registry.backend(target.backend, target.server)


def as_shown(registry: Registry, target: Target, backend: Backend) -> Target:
    """Without the server, if that is the one that its backend uses unasked."""
    usual = not target.server or backend.server == registry.backend(str(target.backend)).server
    return replace(target, server=None if usual else backend.server)


def target_of(endpoint: Endpoint) -> str:
    return endpoint.target


def key_of(endpoint: Endpoint) -> str:
    return endpoint.key


def peek(endpoint: Endpoint, styled: bool = False) -> str:
    capture = endpoint.backend.capture(endpoint.address)
    return (capture.screen if styled else "\n".join(Grid(capture).rows)).rstrip("\n")


def press_unseen(endpoint: Endpoint, keys: Sequence[str]) -> None:
    """Whatever the screen shows."""
    parsed = [parse_key(key) for key in keys]
    singly = len(parsed) > 1 and endpoint.takes_lone_keys(endpoint.look())
    backend, address = endpoint.backend, endpoint.address
    capture = backend.capture(address)
    endpoint.before_write()
    if not singly:
        backend.press(address, parsed, capture)
        return
    for index, key in enumerate(parsed):
        try:
            if index:
                capture = _changed(endpoint, capture)
            backend.press(address, [key], capture)
        except BackendError as error:
            error.maybe_written |= index > 0
            raise


def _changed(endpoint: Endpoint, before: Capture) -> Capture:
    for waited in looks(stoppable=False):
        now = endpoint.backend.capture(endpoint.address)
        if now.screen != before.screen or waited >= _ANY_KEY_SECONDS:
            break
    return now
