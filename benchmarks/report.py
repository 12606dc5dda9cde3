"""The benchmark's tables, in Markdown."""

import math
import statistics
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


def targets_table(rows):
    return _markdown(
        ("Work", "Measured", "At most", "Met", "From"),
        [(row.work, f"{row.value:.3g} {row.unit}", *_target(row), row.detail) for row in rows],
    )


def times_table(times):
    """`times` has, for each agent, the milliseconds of each piece of work."""
    works = next(iter(times.values()))
    return _markdown(
        ("Median / p95, ms", *times),
        [(work, *(_spread(each[work]) for each in times.values())) for work in works],
    )


def _target(row):
    if row.limit is None:
        return "", ""
    return f"{row.limit:g}", "yes" if row.value <= row.limit else "**no**"


def _spread(samples):
    p95 = sorted(samples)[math.ceil(len(samples) * 0.95) - 1]
    return f"{statistics.median(samples):.0f} / {p95:.0f}"


def _markdown(head, rows):
    first, *rest = (f"| {' | '.join(cells)} |" for cells in (head, *rows))
    return "\n".join([first, "|---" * len(head) + "|", *rest])
