"""The pause between two looks."""

import time


def pause(since: float, longest: float = 0.05) -> None:
    """Sleep a tenth of the time waited so far, so that a quick agent is never kept waiting."""
    time.sleep(min(max((time.monotonic() - since) / 10, 0.001), longest))
