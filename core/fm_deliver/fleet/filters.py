"""The `--only` options, for `list` and for a broadcast."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec.structs import replace

from fm_deliver.fleet.rows import Overview
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.places.setup import Setup

Words = str | Iterable[str]
_ACTIVITIES = ("idle", "busy", "blocked", "unknown")


def as_tuple(given: Words) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


class Only(NamedTuple):
    """An agent has to fit one value of each that is given."""

    harnesses: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    activities: tuple[str, ...] = ()

    @classmethod
    def checked(
        cls, setup: Setup | None, harnesses: Words, names: Words, activities: Words
    ) -> "Only":
        only = cls(as_tuple(harnesses), as_tuple(names), as_tuple(activities))
        for harness in only.harnesses:
            (setup or Setup()).registry.harness(harness)
        if not set(only.activities) <= set(_ACTIVITIES):
            detail = f"An activity is one of: {', '.join(_ACTIVITIES)}."
            raise InputError(Reason.BAD_ARGUMENT, detail)
        return only

    def has_name(self, name: str | None) -> bool:
        return name is not None and any(fnmatchcase(name, pattern) for pattern in self.names)

    def narrow(self, found: Overview) -> Overview:
        """What can't be seen stays, because it may hide agents that fit."""
        if not any(self):
            return found
        rows = [
            row
            for row in found.rows
            if (not self.harnesses or row.reading.harness in self.harnesses)
            and (not self.names or self.has_name(row.name))
            and (not self.activities or row.reading.activity in self.activities)
        ]
        return replace(found, rows=rows, stranded=[])
