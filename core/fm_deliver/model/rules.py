"""The base of every table in a harness file or the config."""

from msgspec import Struct


class Rules(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A misspelt key is an error. The reference pages are generated from fields' docstrings."""
