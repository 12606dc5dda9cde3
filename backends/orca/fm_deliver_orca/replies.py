"""The parts of Orca's replies that we use. Other fields are ignored."""

from collections.abc import Iterator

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

    def is_at(self, address: str) -> bool:
        """A terminal that has lost its tab is listed under its pty, and shown under its old key."""
        return address in (self.address, f"pty:{self.pty_id}:pty:{self.pty_id}")

    @property
    def identity(self) -> str:
        return f"{self.pty_id}:{self.incarnation_id or self.handle}"


class _Tab(Struct, rename="camel"):
    tab_id: str
    title: str | None = None


class _Group(Struct):
    """A row of tabs, or a split into two more groups."""

    tabs: tuple[_Tab, ...] = ()
    first: "_Group | None" = None
    second: "_Group | None" = None

    def every_tab(self) -> Iterator[_Tab]:
        yield from self.tabs
        for half in filter(None, (self.first, self.second)):
            yield from half.every_tab()


class _Layout(Struct):
    root: _Group


class Listing(Struct, rename="camel"):
    terminals: list[Summary]
    visual_layouts: tuple[_Layout, ...] = ()

    def tab_names(self) -> dict[str, str | None]:
        """A terminal's own `title` is whatever its program last set."""
        tabs = (tab for layout in self.visual_layouts for tab in layout.root.every_tab())
        return {tab.tab_id: tab.title for tab in tabs}


class Read(Struct):
    status: str
    tail: list[str]
    source: str | None = None
    draft: str | None = None


class Sent(Struct, rename="camel"):
    accepted: bool
    bytes_written: int = 0
