"""Running the installed `fm-deliver` executable, as a user's script would."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

EXECUTABLE = str(Path(sys.executable).with_name("fm-deliver"))


class Result(NamedTuple):
    code: int
    stdout: str
    stderr: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.stdout.split("\n")[:-1]]

    @property
    def object(self):
        (only,) = self.objects
        return only


def run(*args, stdin=b"", env=None):
    """`env` is added to this process's environment."""
    done = subprocess.run(
        [EXECUTABLE, *args],
        input=stdin,
        capture_output=True,
        env=os.environ | (env or {}),
        timeout=120,
    )
    result = Result(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert "Traceback" not in result.stderr, result.stderr
    return result


def report(command, *args, code=0, **options):
    """The one object that the command prints under `--json`."""
    result = run(command, "--json", *args, **options)
    assert result.code == code, result
    return result.object
