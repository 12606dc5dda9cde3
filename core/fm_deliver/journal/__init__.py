"""All that is stored, and all SQL: a module for each table, and the migrations."""

from typing import TYPE_CHECKING

from fm_deliver.model import lazy_modules

if TYPE_CHECKING:
    from fm_deliver.journal import database as database
    from fm_deliver.journal import launches as launches
    from fm_deliver.journal import messages as messages
    from fm_deliver.journal import pruning as pruning
else:
    __getattr__ = lazy_modules(__name__)
