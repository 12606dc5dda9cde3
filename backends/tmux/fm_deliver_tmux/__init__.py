"""Panes in tmux."""

from fm_deliver.plugin import BackendSpec, Checked, hookimpl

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
            checked=Checked(how="live", versions=("3.3a", "3.6a")),
        )
    ]
