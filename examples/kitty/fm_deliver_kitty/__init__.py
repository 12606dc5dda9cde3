"""Windows of the kitty terminal, as `kitty@SOCKET:WINDOW_ID`."""

from fm_deliver.plugin import BackendSpec, Checked, hookimpl

API_VERSION = 1


@hookimpl
def register_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="kitty",
            load="fm_deliver_kitty.backend:Kitty",
            markers=("KITTY_LISTEN_ON",),
            depth=-1,  # A multiplexer that runs in kitty inherits the marker.
            checked=Checked(how="live", versions=("0.26.5",)),
        )
    ]
