"""firstmate's own scripts. What changes from one of its versions to the next is left to them."""

import os
import subprocess
import sys
from pathlib import Path

from fm_deliver.crew.home import Home

INBOX_LIBRARY = "fm-task-inbox-lib.sh"
_TIMEOUT_SECONDS = 60


def script(home: Home, name: str) -> Path | None:
    """None if this home's firstmate has no such script, or the home has no firstmate."""
    path = _folder(home) / name
    return path if os.path.isfile(path) else None


def predates_inbox(home: Home) -> bool:
    """If so, its workers were told of no inbox, and its watcher rings for none."""
    return bool(script(home, "fm-spawn.sh")) and not script(home, INBOX_LIBRARY)


def run(home: Home, *argv: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    """A program that can't start, or doesn't end, fails like any other."""
    place = {"FM_HOME": str(home.root)}
    if "FM_STATE_OVERRIDE" in os.environ:
        place["FM_STATE_OVERRIDE"] = str(home.state)
    try:
        return subprocess.run(
            argv,
            input=stdin,
            capture_output=True,
            cwd=home.root,
            env=os.environ | place,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            start_new_session=True,  # Ctrl-C must not stop the records of what was already sent.
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(argv, 1, "", str(error))


def with_library(
    home: Home, library: str, code: str, *arguments: str | Path, stdin: str = ""
) -> str | None:
    """What the bash `code` prints once `library` is loaded. None if either fails."""
    if (path := script(home, library)) is None:
        return None
    done = run(home, "bash", "-c", f'. "$0" </dev/null && {code}', path, *arguments, stdin=stdin)
    return None if done.returncode else done.stdout


def complaint(done: subprocess.CompletedProcess[str]) -> str:
    return " ".join(f"{done.stdout} {done.stderr}".split()) or f"exit code {done.returncode}"


def _folder(home: Home) -> Path:
    """Several homes can share one copy of the scripts, which then holds the link to us."""
    called = Path(sys.argv[0]).absolute()
    if called.name == "fm-send.sh":
        return called.parent
    return Path(os.environ.get("FM_ROOT_OVERRIDE") or home.root, "bin").absolute()
