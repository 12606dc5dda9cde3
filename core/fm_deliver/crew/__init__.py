"""firstmate homes: tasks, inbox and decisions. `entry.py` joins them to the core, as a plugin."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fm_deliver.crew.sending import send as send
else:

    def __getattr__(name: str) -> object:
        if name != "send":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from fm_deliver.crew.sending import send

        return send
