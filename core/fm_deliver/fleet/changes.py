"""Which panes may have changed. One question to a server serves everybody who asks about then."""

import threading
import time
from collections.abc import Mapping

from fm_deliver.model.backend import Backend


class Changes:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._turn = threading.Lock()
        self._asked = float("-inf")
        self._answer: Mapping[str, str] | None = None

    def fingerprints(self, max_age: float) -> Mapping[str, str] | None:
        """As `Backend.fingerprints`, from at most `max_age` seconds ago."""
        with self._turn:
            if (now := time.monotonic()) - self._asked >= max_age:
                self._answer = self.backend.fingerprints()
                self._asked = now
            return self._answer
