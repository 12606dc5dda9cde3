"""Panes with no multiplexer, on terminals that the calling process owns."""

from fm_deliver.plugin import BackendSpec, Checked, hookimpl

API_VERSION = 1


@hookimpl
def register_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="pty", load="fm_deliver_pty.backend:Pty", private=True, checked=Checked(how="live")
        )
    ]
