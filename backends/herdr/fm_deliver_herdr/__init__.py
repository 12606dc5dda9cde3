"""Panes in herdr."""

from fm_deliver.plugin import BackendSpec, Checked, hookimpl

API_VERSION = 1


@hookimpl
def register_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="herdr",
            load="fm_deliver_herdr.backend:Herdr",
            markers=("HERDR_ENV", "HERDR_PANE_ID"),
            depth=-1,
            clients=("herdr",),
            checked=Checked(how="live", versions=("0.8.2",)),
        )
    ]
