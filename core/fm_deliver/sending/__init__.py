"""From a request to a receipt."""

from typing import TYPE_CHECKING

from fm_deliver.model import lazy_modules

if TYPE_CHECKING:
    from fm_deliver.sending import channel as channel
    from fm_deliver.sending import holds as holds
    from fm_deliver.sending import leads as leads
    from fm_deliver.sending import send as send
    from fm_deliver.sending import signature as signature
    from fm_deliver.sending import stored as stored
else:
    __getattr__ = lazy_modules(__name__)
