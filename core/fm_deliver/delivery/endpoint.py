"""One pane on one server: the only place where the core looks at a pane or writes to it."""

import time
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from fm_deliver.composer.identify import agent_process
from fm_deliver.composer.read import read
from fm_deliver.model.alias import Alias
from fm_deliver.model.backend import Backend
from fm_deliver.model.capture import Capture
from fm_deliver.model.errors import BackendError, Error, InputError
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target, parse_target
from fm_deliver.plugin.registry import Registry


class AgentRun(Struct, frozen=True, kw_only=True):
    """Tells one run of an agent in one pane from every other, as far as the backend can."""

    pane: str = ""
    pid: int | None = None
    started: str | None = None

    def may_be(self, other: "AgentRun") -> bool:
        unknown = self.pid is None or other.pid is None
        return self.pane == other.pane and (unknown or self == other)

    def lives(self) -> bool:
        """Whether its process still exists, in the foreground or not."""
        import psutil

        try:
            return bool(self.pid) and psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


class Look(Struct, frozen=True):
    capture: Capture
    reading: Reading
    occupant: AgentRun
    time: float
    """By `time.monotonic`, once the capture had come."""


class Endpoint:
    def __init__(
        self, registry: Registry, target: Target, backend: Backend, harness: str | None = None
    ) -> None:
        """`target` has the backend's name and the pane's own address."""
        self.registry = registry
        self.backend = backend
        self.address = target.address
        self.harness = harness and registry.harness(harness).name
        self.target = str(target)
        self.key = str(replace(target, server=backend.server or None))
        """The same for every way of naming this pane, from any process."""
        self.alias: Alias | None = None
        """The plugin's name that led here, if one did."""

    def look(self, harness: str | None = None) -> Look:
        return self.look_at(self.backend.capture(self.address), harness)

    def look_at(self, capture: Capture, harness: str | None = None) -> Look:
        captured = time.monotonic()
        harnesses = self.registry.harnesses
        reading = replace(read(capture, harnesses, harness or self.harness), target=self.target)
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
        for index, piece in enumerate(pieces):
            try:
                self.backend.paste(self.address, piece, seen.capture)
            except BackendError as error:
                error.maybe_written |= index > 0
                raise

    def press(self, keys: Sequence[str], seen: Look) -> None:
        self.before_write()
        self.backend.press(self.address, keys, seen.capture)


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
