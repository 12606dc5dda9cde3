"""firstmate homes: tasks, inbox and decisions. `entry.py` joins them to the core, as a plugin."""

from typing import TYPE_CHECKING

from fm_deliver.model import lazy_modules

if TYPE_CHECKING:
    from fm_deliver.crew import aliases as aliases
    from fm_deliver.crew import decisions as decisions
    from fm_deliver.crew import doorbell as doorbell
    from fm_deliver.crew import home as home
    from fm_deliver.crew import keys as keys
    from fm_deliver.crew import launch as launch
    from fm_deliver.crew import ringing as ringing
    from fm_deliver.crew import sending as sending
    from fm_deliver.crew import tasks as tasks
    from fm_deliver.crew.sending import send as send
else:
    __getattr__ = lazy_modules(__name__, send="sending")
