"""Terminals in the cmux app for macOS."""

from fm_deliver.plugin import BackendSpec, Checked, Program, hookimpl

API_VERSION = 1


@hookimpl
def register_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="cmux",
            load="fm_deliver_cmux.backend:Cmux",
            markers=("CMUX_SURFACE_ID", "CMUX_WORKSPACE_ID"),
            # A multiplexer inside the app inherits these.
            depth=-2,
            checked=Checked(how="stand-in", versions=("0.64.22",)),
            # `cmux` on PATH may be cmux-tui, which is another program.
            program=Program(names=()),
        )
    ]
