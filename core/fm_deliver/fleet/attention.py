"""For a status bar and a key: how many agents need a person, and showing the next of them."""

from collections import Counter
from contextlib import suppress
from typing import Self

from msgspec import Struct

from fm_deliver.api.pane import attach
from fm_deliver.fleet.listing import listing
from fm_deliver.fleet.rows import AgentRow, Overview
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import Result
from fm_deliver.places.endpoint import backend_of
from fm_deliver.places.setup import Setup


class Counts(Struct, frozen=True, kw_only=True):
    """Each row of `list` is counted once."""

    needs_person: int
    busy: int
    idle: int
    unknown: int
    unreachable: int
    """Hosts and multiplexers whose agents are not counted."""

    @classmethod
    def of(cls, found: Overview) -> Self:
        others = Counter(row.reading.activity for row in found.rows if not row.needs_person)
        return cls(
            needs_person=len(found.rows) - others.total() + len(found.stranded),
            busy=others["busy"],
            idle=others["idle"],
            unknown=others["unknown"],
            unreachable=len(found.unreachable) + len(found.unreadable),
        )

    def __str__(self) -> str:
        words = {
            "needs you" if self.needs_person == 1 else "need you": self.needs_person,
            "busy": self.busy,
            "idle": self.idle,
            "unknown": self.unknown,
            "unreachable": self.unreachable,
        }
        return ", ".join(f"{count} {word}" for word, count in words.items() if count) or "no agents"


def focus_next(*, setup: Setup | None = None) -> Result:
    """Focus the first agent that needs a person, or the next if one of them has the focus.

    Agents on other hosts are left out.
    """
    setup = setup or Setup()
    rows = [row for row in listing(setup=setup).rows if row.needs_person]
    after = next((index + 1 for index, row in enumerate(rows) if _is_shown(setup, row)), 0)
    results = []
    for row in rows[after:] + rows[:after]:
        with suppress(Error):  # Its pane has just closed.
            results.append(attach(row.reading.target or row.full_target, setup=setup).focus())
            if results[-1].ok:
                return results[-1]
    nobody = Result(
        outcome="deferred", reason=Reason.NO_MATCH, target="", detail="No agent needs you."
    )
    return results[0] if results else nobody


def _is_shown(setup: Setup, row: AgentRow) -> bool:
    with suppress(Error):
        target, backend = backend_of(setup.registry, row.full_target)
        return backend.focused() == target.address
    return False
