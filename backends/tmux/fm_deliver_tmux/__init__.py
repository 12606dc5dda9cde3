"""Panes in tmux."""

from importlib import import_module
from typing import TYPE_CHECKING

from fm_deliver.plugin import BackendSpec, Checked, hookimpl

if TYPE_CHECKING:
    from fm_deliver_tmux import windows as windows
else:

    def __getattr__(name: str) -> object:
        """libtmux takes longer to load than a send takes, so `windows` loads at first use."""
        if name != "windows":
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")


API_VERSION = 1


@hookimpl
def register_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="tmux",
            load="fm_deliver_tmux.backend:Tmux",
            markers=("TMUX",),
            detached=True,
            restarts=True,
            clients=("tmux", "tmux: client"),
            checked=Checked(how="live", versions=("3.2a", "3.3a", "3.6a", "3.7c")),
        )
    ]
