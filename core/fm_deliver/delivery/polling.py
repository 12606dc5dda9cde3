"""The pause between two looks."""

import time

_EAGER_SECONDS = 0.1
"""Most agents have drawn by then."""


def pause(since: float, longest: float = 0.05) -> None:
    """Sleep longer as the wait goes on, so that a quick agent is never kept waiting."""
    late = time.monotonic() - since - _EAGER_SECONDS
    time.sleep(min(max(late / 10, 0.001), longest))
