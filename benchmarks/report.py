"""A row of the benchmark's table: one piece of work, what it is compared with, and its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    """What was measured, as in "`list` over 100 panes"."""
    value: float
    limit: float | None
    """The most that `value` may be, or None where there is no target."""
    unit: str
    """Follows both numbers: "ms", "MB" or "x `list` over one"."""
    detail: str = ""
    """The figures behind a ratio: "412 ms against 150 ms"."""
