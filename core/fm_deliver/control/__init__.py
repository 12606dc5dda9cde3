"""Conversations with an agent, and its life from launch to exit."""

from typing import TYPE_CHECKING

from fm_deliver.model import lazy_modules

if TYPE_CHECKING:
    from fm_deliver.control import ask as ask
    from fm_deliver.control import interrupt as interrupt
    from fm_deliver.control import queue as queue
    from fm_deliver.control import relaunch as relaunch
else:
    __getattr__ = lazy_modules(__name__)
