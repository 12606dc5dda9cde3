"""The terminals in cmux's tree of windows, workspaces, panes and surfaces."""

from typing import NamedTuple

from msgspec import Struct

from fm_deliver_cmux.client import Connection, no_pane


class _Surface(Struct):
    id: str
    type: str
    title: str | None = None


class _Pane(Struct):
    surfaces: list[_Surface]


class _Workspace(Struct):
    id: str
    panes: list[_Pane]
    title: str | None = None


class _Window(Struct):
    workspaces: list[_Workspace]


class _Tree(Struct):
    windows: list[_Window]


class Surface(NamedTuple):
    id: str
    title: str | None
    workspace_id: str
    workspace_title: str | None

    @property
    def ids(self) -> dict[str, object]:
        """Without both, cmux acts on the focused surface and reports success."""
        return {"workspace_id": self.workspace_id, "surface_id": self.id}


def terminals(cmux: Connection) -> list[Surface]:
    return [
        Surface(surface.id.upper(), surface.title, workspace.id, workspace.title)
        for window in cmux.call("system.tree", {"all_windows": True}, _Tree).windows
        for workspace in window.workspaces
        for pane in workspace.panes
        for surface in pane.surfaces
        if surface.type == "terminal"
    ]


def terminal(cmux: Connection, address: str) -> Surface:
    """Looked up for each call, since a surface can move to another workspace."""
    for surface in terminals(cmux):
        if surface.id == address:
            return surface
    raise no_pane(address)
