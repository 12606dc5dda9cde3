"""When a person last looked at each agent in the live view: the time of an empty file."""

import time
from contextlib import suppress
from pathlib import Path

from fm_deliver.model.request import digest_of

_FORGOTTEN_AFTER_SECONDS = 30 * 86_400


class Looked:
    """A state folder that can't be written only brings a mark back."""

    def __init__(self, state: Path) -> None:
        self._folder = state / "looked"
        with suppress(OSError):
            for path in self._folder.iterdir():
                if time.time() - path.stat().st_mtime > _FORGOTTEN_AFTER_SECONDS:
                    path.unlink()

    def when(self, agent: str) -> float | None:
        with suppress(OSError):
            return (self._folder / digest_of(agent)).stat().st_mtime
        return None

    def note(self, agent: str) -> None:
        with suppress(OSError):
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            (self._folder / digest_of(agent)).touch()
