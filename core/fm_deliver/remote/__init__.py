"""Panes on other hosts: our own command runs there, through the system's OpenSSH client."""

from typing import TYPE_CHECKING

from fm_deliver.model import lazy_modules

if TYPE_CHECKING:
    from fm_deliver.remote import host as host
    from fm_deliver.remote import server as server
else:
    __getattr__ = lazy_modules(__name__)
