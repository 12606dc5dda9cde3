"""Linux namespaces with only loopback, a scratch /home and their own process ids."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

from tests.live.lab.installation import PREFIX, SYSTEM_PATH, UNSHARE
from tests.live.lab.waiting import LabError

PASSED_ON = re.compile(r"PATH|TERM|CI|COLUMNS|VIRTUAL_ENV|(PYTHON|PYENV_|PYTEST_|FM_).*")
HOSTNAME = "devbox"
HOMES = Path("/home")
CALLER_HOME = HOMES / "fm-lab"


def isolated() -> bool:
    return os.environ.get("FM_LAB_STAGE") == "ready" and socket.gethostname() == HOSTNAME


def require_isolation() -> None:
    if not isolated():
        raise LabError(
            "real agents must not reach the network: "
            "run this through `python -m tests.live.lab isolate -- COMMAND`"
        )


def isolate() -> None:
    """Re-execute this program in the namespaces, unless it is there already. Call it first."""
    stage = os.environ.get("FM_LAB_STAGE")
    if stage is None:
        env = {k: v for k, v in os.environ.items() if PASSED_ON.fullmatch(k)}
        env |= {"FM_LAB_STAGE": "entered", "FM_LAB_PREFIX": str(PREFIX), "LANG": "C.UTF-8"}
        namespaces = ["--net", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child"]
        # bash is process 1: it reaps orphans, and when it exits nothing is left behind.
        init = ["bash", "-c", '"$@"; exit $?', "lab"]
        os.execvpe(
            "unshare", [*UNSHARE, *namespaces, *init, sys.executable, *sys.orig_argv[1:]], env
        )
    if stage == "entered" and os.getppid() == 1:
        _system("ip", "link", "set", "lo", "up")
        socket.sethostname(HOSTNAME)
        _replace_homes()
        os.environ.update(FM_LAB_STAGE="ready", HOME=str(CALLER_HOME))
    if not isolated():
        raise LabError("FM_LAB_STAGE is set outside the lab's namespaces")


def _system(*argv: str | Path) -> None:
    subprocess.run(argv, check=True, env={"PATH": SYSTEM_PATH})


def _replace_homes() -> None:
    """Put a tmpfs on /home, keeping only the homes that this program runs from."""
    needed = (PREFIX, Path.cwd(), Path(__file__).resolve(), Path(sys.executable).resolve())
    homes = {Path(*p.parts[:3]) for p in needed if p.parent.is_relative_to(HOMES)}
    handles = {home: os.open(home, os.O_PATH) for home in homes}
    _system("mount", "-t", "tmpfs", "tmpfs", HOMES)
    for home, fd in handles.items():
        home.mkdir()
        _system("mount", "--no-canonicalize", "--rbind", f"/proc/{os.getpid()}/fd/{fd}", home)
        os.close(fd)
    CALLER_HOME.mkdir()
