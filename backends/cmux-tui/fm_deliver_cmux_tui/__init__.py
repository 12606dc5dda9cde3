"""Terminals in cmux-tui, the multiplexer that `pip install cmux` gives."""

from fm_deliver.plugin import BackendSpec, Checked, hookimpl

API_VERSION = 1


@hookimpl
def register_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="cmux-tui",
            load="fm_deliver_cmux_tui.backend:CmuxTui",
            markers=("CMUX_TUI_TERMINAL_ID",),
            # What the server of package 0.13.4 calls itself.
            checked=Checked(how="live", versions=("0.1.0",)),
        )
    ]
