"""A private file that starts one agent, at most once.

Arguments and variables go through it, so that they meet neither a person's shell nor a
multiplexer's command line. It removes itself first: while it exists, the agent has not started.
"""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from fm_deliver.control.environment import LAUNCH_MARK
from fm_deliver.delivery.lock import unusable

# With job control the agent leads its own process group, so a write can tell when it has gone.
# Nobody could resume a suspended agent from here, so it is resumed at once.
_THEN_A_SHELL = (
    'trap : INT; set -m; eval "$(cat -- "$0")"; '
    'while kill -0 %% 2>/dev/null && fg >/dev/null; [ "$?" -gt 128 ]; do :; done; '
    'exec "${SHELL:-/bin/sh}"'
)


class StartScript:
    def __init__(self, state: Path, token: str) -> None:
        self.path = state.absolute() / "starts" / token
        self._token = token

    @property
    def as_pane(self) -> list[str]:
        """The program of a pane that outlives the agent, as a shell."""
        return ["/bin/sh", "-c", _THEN_A_SHELL, str(self.path)]

    @property
    def as_typed(self) -> str | None:
        """A line that every shell reads alike, if the path allows one."""
        path = str(self.path)
        plain = path.isprintable() and not set(path) & set("'\\!")
        return f"/bin/sh {shlex.quote(path)}" if plain else None

    @property
    def used(self) -> bool:
        return not os.path.exists(self.path)

    def write(
        self, argv: Sequence[str], cwd: str, env: Mapping[str, str], *, unset: Sequence[str]
    ) -> None:
        """`unset` names variables that the pane itself may have, and the agent must not."""
        settings = [f"{name}={value}" for name, value in {**env, LAUNCH_MARK: self._token}.items()]
        steps = (["unset", LAUNCH_MARK, *unset], ["export", *settings], ["cd", cwd], argv)
        text = " && ".join(['rm -- "$0"', *map(shlex.join, steps)])
        draft = self.path.with_suffix(".new")
        try:
            self.path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(os.fsencode(f"{text}\n"))
            draft.replace(self.path)
        except OSError as error:
            raise unusable(self.path.parent, error.strerror) from error

    def discard(self) -> bool:
        """Whether that came in time, so that it has started nothing."""
        try:
            self.path.unlink()
        except FileNotFoundError:
            return False
        return True
