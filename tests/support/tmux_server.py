"""A tmux server with its own socket and home, and no config."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path


class TmuxServer:
    """`with TmuxServer() as server:`. `env` is added to the environment of every pane."""

    def __init__(self, binary="tmux", env=None):
        self.binary = shutil.which(binary) or str(binary)
        self._additions = env or {}

    def __enter__(self):
        # Not under pytest's folder: a socket's path must fit in about 100 bytes.
        self.home = Path(tempfile.mkdtemp(prefix="fm-tmux-")).resolve()
        self.socket = str(self.home / "socket")
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "SHELL": "/bin/sh",
            "LANG": "C.UTF-8",
            **self._additions,
        }
        self.pid = int(
            self.run("start-server", ";", "set", "-g", "exit-empty", "off", ";", *_PRINT_PID)
        )
        return self

    def __exit__(self, *_):
        self.run("kill-server", check=False)
        shutil.rmtree(self.home, ignore_errors=True)

    def run(self, *args, stdin=None, check=True):
        """Run a tmux command and return its output, less the last line end."""
        done = subprocess.run(
            [self.binary, "-u", "-f", os.devnull, "-S", self.socket, *map(str, args)],
            input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
            capture_output=True,
            env=self.env,
            cwd=self.home,
            timeout=30,
        )
        assert not (check and done.returncode), f"tmux {args[0]}: {done.stderr.decode()}"
        return done.stdout.decode(errors="replace").removesuffix("\n")

    def open(self, argv, size=(120, 40), env=None, cwd=None):
        """Start `argv` in a session of its own, and return the pane's id."""
        settings = [f"{key}={value}" for key, value in (env or {}).items()]
        words = [f"{word[:-1]}\\;" if word.endswith(";") else word for word in map(str, argv)]
        return self.run(
            *("new-session", "-d", "-x", size[0], "-y", size[1], "-c", cwd or self.home),
            *("-P", "-F", "#{pane_id}", "env", "--", *settings, *words),
        )

    def target(self, pane):
        return f"tmux@{self.socket}:{pane}"


_PRINT_PID = ("display-message", "-p", "#{pid}")
