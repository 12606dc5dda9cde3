"""The parts of Orca's replies that we use. Other fields are ignored."""

from msgspec import Struct


class Status(Struct, rename="camel"):
    app_version: str | None = None


class Handle(Struct):
    handle: str


class Summary(Struct, rename="camel"):
    handle: str
    tab_id: str
    leaf_id: str
    pty_id: str | None = None
    incarnation_id: str | None = None
    title: str | None = None
    connected: bool = True
    writable: bool = True
    agent_wait: object = None

    @property
    def address(self) -> str:
        """Orca's pane key. Unlike a handle, it outlives a reload of the app."""
        return f"{self.tab_id}:{self.leaf_id}"

    @property
    def identity(self) -> str:
        return f"{self.pty_id}:{self.incarnation_id or self.handle}"


class Read(Struct):
    status: str
    tail: list[str]
    source: str | None = None
    draft: str | None = None


class Sent(Struct, rename="camel"):
    accepted: bool
    bytes_written: int = 0
