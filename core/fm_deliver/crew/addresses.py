"""firstmate's way of writing where a pane is, and ours."""

from pathlib import PurePath
from typing import TYPE_CHECKING

from fm_deliver.model.target import Target

if TYPE_CHECKING:
    from fm_deliver.delivery.endpoint import Endpoint

BACKENDS = ("tmux", "herdr", "zellij", "cmux", "orca")
RECORDABLE = ("tmux", "herdr", "zellij", "orca")
"""cmux's form needs a workspace's id, which its backend does not tell."""


def address_key(backend: str) -> str:
    return "terminal" if backend == "orca" else "window"


def target_of(backend: str, recorded: str, server: str | None) -> str:
    first, colon, rest = recorded.partition(":")
    if colon and backend == "herdr":
        server, recorded = server or first, rest
    elif colon and backend == "cmux":
        recorded = rest
    return str(Target(backend=backend, server=server or None, address=recorded))


def recorded_form(backend: str, endpoint: "Endpoint", label: str) -> str:
    if backend == "zellij":
        return endpoint.address
    if backend == "herdr":
        folder = PurePath(endpoint.backend.server or "").parent
        session = folder.name if folder.parent.name == "sessions" else "default"
        return f"{session}:{endpoint.address}"
    own = (pane for pane in endpoint.backend.panes() if pane.address == endpoint.address)
    names = [name for pane in own for name in pane.aliases]
    if backend == "tmux":
        names = [name for name in names if name.endswith(f":{label}")]
    return next(iter(names), endpoint.address)
