"""A made-up user: a home folder, a project in it, and fm-deliver run as that user."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from unittest import mock

from tests.live.lab.installation import AGENT_BIN, CONDA, SYSTEM_PATH
from tests.live.lab.isolation import HOMES, require_isolation

FM_DELIVER = Path(sys.executable).with_name("fm-deliver")
DEMO_FILES = {"demo/README.md": "# Demo\n", "demo/main.py": 'print("hello")\n'}


@dataclass(frozen=True)
class Result:
    """One run of the `fm-deliver` executable."""

    exit_code: int
    stdout: str
    stderr: str

    @property
    def objects(self) -> list[Any]:
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def json(self) -> Any:
        [only] = self.objects
        return only


class Home:
    """Closing it ends every process that was started with its environment."""

    def __init__(self) -> None:
        require_isolation()
        self.path = Path(tempfile.mkdtemp(prefix="dev-", dir=HOMES))
        self.project = self.path / "demo"
        self.bin = self.path / "bin"  # first on PATH
        self.run_dir = self.path / ".tmp"  # short enough for sockets
        self.bin.mkdir()
        self.run_dir.mkdir(mode=0o700)
        self.env = {
            "HOME": str(self.path),
            "USER": "dev",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "PATH": f"{self.bin}:{AGENT_BIN}:{CONDA}/bin:{SYSTEM_PATH}",
            "TMPDIR": str(self.run_dir),
            "XDG_RUNTIME_DIR": str(self.run_dir),
            "TMUX_TMPDIR": str(self.run_dir),
            "ZELLIJ_SOCKET_DIR": str(self.run_dir),
            "LAB_HOME": str(self.path),
        }
        (self.bin / "fm-deliver").symlink_to(FM_DELIVER)
        self.write(DEMO_FILES)
        subprocess.run(["git", "init", "-q", "-b", "main", self.project], check=True, env=self.env)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc: object) -> None:
        mark = f"LAB_HOME={self.path}".encode()
        for environ in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if mark in environ.read_bytes().split(b"\0"):
                    os.kill(int(environ.parent.name), signal.SIGKILL)
        for link in self.path.glob(".codex/app-server-*/*.sock"):  # They lead to the shared /tmp.
            socket = link.resolve()
            for left in (socket, socket.with_suffix(".lock")):
                left.unlink(missing_ok=True)
        shutil.rmtree(self.path, ignore_errors=True)

    def write(self, files: Mapping[str, str]) -> None:
        """Write texts to paths that are relative to the home."""
        for name, text in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    @contextmanager
    def as_user(self, **env: str) -> Iterator[None]:
        """Give this whole process the user's environment, for calls of the Python API."""
        # `tempfile` remembers the first TMPDIR that it sees, which would outlive this home.
        with (
            mock.patch.dict(os.environ, self.env | env, clear=True),
            mock.patch.object(tempfile, "tempdir", None),
        ):
            yield

    def fm(
        self,
        *args: str,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float = 180,
    ) -> Result:
        """Run the `fm-deliver` executable as the user. Safe to call from several threads."""
        done = subprocess.run(
            [FM_DELIVER, *args],
            input=stdin.encode(),
            capture_output=True,
            cwd=self.project,
            env={**self.env, **(env or {})},
            timeout=timeout,
        )
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())
