"""Work on many panes at once."""

from typing import TYPE_CHECKING

from fm_deliver.model import lazy_modules

if TYPE_CHECKING:
    from fm_deliver.fleet import broadcast as broadcast
    from fm_deliver.fleet import listing as listing
    from fm_deliver.fleet import waiting as waiting
    from fm_deliver.fleet import when as when
else:
    __getattr__ = lazy_modules(__name__)
