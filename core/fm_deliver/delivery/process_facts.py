"""What an agent's process says of itself. On Linux this saves importing psutil for each send."""

import os
import sys
from collections.abc import Mapping

_START_FIELD = 19
"""Of /proc/PID/stat, counted from the field after the name: clock ticks since the boot."""


def facts_of(pid: int) -> tuple[str, Mapping[str, str], float]:
    """Its directory, its environment, and when it started. Raises if it can't be asked."""
    return facts_by_proc(pid) if sys.platform == "linux" else facts_by_psutil(pid)


def facts_by_psutil(pid: int) -> tuple[str, Mapping[str, str], float]:
    import psutil

    process = psutil.Process(pid)
    return process.cwd(), process.environ(), process.create_time()


def facts_by_proc(pid: int) -> tuple[str, Mapping[str, str], float]:
    cwd = os.readlink(f"/proc/{pid}/cwd")
    settings = (each.partition("=") for each in os.fsdecode(_read(f"{pid}/environ")).split("\0"))
    ticks = int(_read(f"{pid}/stat").rpartition(b")")[2].split()[_START_FIELD])
    boot = int(_read("stat").partition(b"\nbtime ")[2].split(None, 1)[0])
    return (
        cwd if os.path.exists(cwd) else cwd.removesuffix(" (deleted)"),
        {name: value for name, equals, value in settings if name and equals},
        boot + ticks / os.sysconf("SC_CLK_TCK"),
    )


def _read(name: str) -> bytes:
    with open(f"/proc/{name}", "rb", buffering=0) as file:
        return file.readall()
