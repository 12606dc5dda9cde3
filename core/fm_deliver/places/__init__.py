"""From a word to a place; looking at a pane; its lock; the one way to wait."""

from typing import TYPE_CHECKING

from fm_deliver.model import lazy_modules

if TYPE_CHECKING:
    from fm_deliver.places import aliases as aliases
    from fm_deliver.places import descriptions as descriptions
    from fm_deliver.places import names as names
    from fm_deliver.places import nesting as nesting
    from fm_deliver.places import targets as targets
else:
    __getattr__ = lazy_modules(__name__)
