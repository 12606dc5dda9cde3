"""`Pane`, and the functions that users import."""

from typing import TYPE_CHECKING

from fm_deliver.model import lazy_modules

if TYPE_CHECKING:
    from fm_deliver.api import pane as pane
    from fm_deliver.api import receipts as receipts
else:
    __getattr__ = lazy_modules(__name__)
