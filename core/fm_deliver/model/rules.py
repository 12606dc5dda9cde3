"""What every table in a harness file or the config is made of."""

import re
from functools import cached_property
from typing import cast

from msgspec import Struct

_PLAIN = "abcdefghijklmnopqrstuvwxyz0123456789/@_-"


class Rules(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A misspelt key is an error. The reference pages are generated from fields' docstrings."""


class Pattern:
    """`^` and `$` match at every row."""

    def __init__(self, source: str) -> None:
        self.source = source

    @property
    def names_properties(self) -> bool:
        return "\\p{" in self.source

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        if not self.names_properties:
            return re.compile(self.source, re.MULTILINE)
        import regex  # Slow to load, but only it knows Unicode's properties.

        try:
            return cast("re.Pattern[str]", regex.compile(self.source, regex.MULTILINE))
        except regex.error as error:
            raise re.error(str(error)) from None

    @cached_property
    def _start(self) -> str:
        """What every match starts with. Without it in the text, nothing is compiled."""
        rest = self.source.lstrip(_PLAIN)
        if "|" in rest or "(?#" in rest:
            return ""
        start = self.source.removesuffix(rest)
        return start[:-1] if rest.startswith(("?", "*", "{")) else start

    def search(self, text: str) -> re.Match[str] | None:
        return self.compiled.search(text) if self._start in text else None

    def match(self, text: str) -> re.Match[str] | None:
        return self.compiled.match(text) if self._start in text else None

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return self.compiled.fullmatch(text) if self._start in text else None

    def __repr__(self) -> str:
        return f"Pattern({self.source!r})"
