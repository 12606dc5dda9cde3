"""Terminals in the Orca app."""

from fm_deliver.plugin import BackendSpec, Checked, Program, hookimpl

API_VERSION = 1


@hookimpl
def register_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="orca",
            load="fm_deliver_orca.backend:Orca",
            markers=("ORCA_TERMINAL_HANDLE", "ORCA_PANE_KEY"),
            # A multiplexer inside the app inherits these.
            depth=-2,
            checked=Checked(how="stand-in", versions=("1.4.187",)),
            # On Linux, `orca` on PATH is often a screen reader.
            program=Program(names=()),
        )
    ]
