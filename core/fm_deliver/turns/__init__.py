"""Agents' own logs, and whether a turn has ended."""

from typing import TYPE_CHECKING

from fm_deliver.model import lazy_modules

if TYPE_CHECKING:
    from fm_deliver.turns import alone as alone
    from fm_deliver.turns import binding as binding
    from fm_deliver.turns import caller as caller
    from fm_deliver.turns import conversation as conversation
    from fm_deliver.turns import subjects as subjects
    from fm_deliver.turns import tracker as tracker
else:
    __getattr__ = lazy_modules(__name__)
