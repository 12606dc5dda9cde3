"""Terminals in cmux-tui, the multiplexer that `pip install cmux` gives."""

from fm_deliver.plugin import BackendSpec, Checked, Program, hookimpl

API_VERSION = 1


@hookimpl
def register_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="cmux-tui",
            load="fm_deliver_cmux_tui.backend:CmuxTui",
            markers=("CMUX_TUI_TERMINAL_ID",),
            # What package 0.13.4 calls itself, with its commit.
            checked=Checked(how="live", versions=("0.1.0+ec4cbd4",)),
            # `cmux` on PATH may be the macOS app's, which is another program.
            program=Program(names=()),
        )
    ]
