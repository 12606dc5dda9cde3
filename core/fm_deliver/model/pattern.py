"""A harness's regular expression, compiled only when a screen needs it."""

import re
from functools import cached_property


class Pattern:
    """`^` and `$` match at every row."""

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.source, re.MULTILINE)

    def search(self, text: str) -> re.Match[str] | None:
        return self.compiled.search(text)

    def match(self, text: str) -> re.Match[str] | None:
        return self.compiled.match(text)

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return self.compiled.fullmatch(text)

    def __repr__(self) -> str:
        return f"Pattern({self.source!r})"
