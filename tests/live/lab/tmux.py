"""A private tmux server, driven without the code under test."""

import subprocess
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from tests.live.lab.home import Home
from tests.live.lab.installation import CONDA_TMUX
from tests.live.lab.waiting import LabError


class TmuxServer:
    """Starts with its first pane. `binary` becomes the `tmux` on the home's PATH."""

    def __init__(self, home: Home, binary: Path = CONDA_TMUX) -> None:
        self.home = home
        self.binary = binary.absolute()
        self.socket = home.run_dir / f"tmux-{uuid.uuid4().hex[:6]}.sock"
        (home.bin / "tmux").unlink(missing_ok=True)
        (home.bin / "tmux").symlink_to(self.binary)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc: object) -> None:
        with suppress(LabError):
            self.run("kill-server")

    def run(self, *args: str, stdin: str = "") -> str:
        done = subprocess.run(
            [self.binary, "-u", "-S", self.socket, "-f", "/dev/null", *args],
            input=stdin.encode(),
            capture_output=True,
            env=self.home.env,
            timeout=30,
        )
        if done.returncode:
            raise LabError(f"tmux {args[0]}: {done.stderr.decode().strip()}")
        return done.stdout.decode()

    def open(self, *argv: str, cwd: Path, env: Mapping[str, str], size: tuple[int, int]) -> str:
        """Run argv in a session of its own, and return the pane's id."""
        variables = [word for name, value in env.items() for word in ("-e", f"{name}={value}")]
        place = ["-c", str(cwd), "-x", str(size[0]), "-y", str(size[1])]
        return self.run(
            "new-session", "-d", *place, *variables, "-P", "-F", "#{pane_id}", *argv
        ).strip()

    def target(self, pane: str) -> str:
        return f"tmux@{self.socket}:{pane}"
