"""`fm-deliver hook`: waking a lead agent, and putting that in its settings."""

from typing import TYPE_CHECKING

from fm_deliver.model import lazy_modules

if TYPE_CHECKING:
    from fm_deliver.hooking import choosing as choosing
    from fm_deliver.hooking import detached as detached
    from fm_deliver.hooking import installing as installing
    from fm_deliver.hooking import waking as waking
else:
    __getattr__ = lazy_modules(__name__)
