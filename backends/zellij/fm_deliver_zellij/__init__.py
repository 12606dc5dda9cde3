"""Panes in zellij, 0.44 or later."""

from fm_deliver.plugin import BackendSpec, Checked, hookimpl

API_VERSION = 1


@hookimpl
def register_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="zellij",
            load="fm_deliver_zellij.backend:Zellij",
            markers=("ZELLIJ",),
            clients=("zellij",),
            checked=Checked(how="live", versions=("0.45.1",)),
        )
    ]
