"""What psutil says of a process, corrected where macOS has it say something else."""

import ctypes
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import dropwhile, takewhile
from operator import not_

import psutil
import psutil._psposix

from fm_deliver.model.capture import Process

# On macOS, psutil 7 raises the last for some processes that it may not read.
_UNREADABLE = (psutil.Error, OSError, SystemError)
_KERN_PROCARGS2 = (1, 49)


def members_of(group: int) -> tuple[Process, ...]:
    """Those of a process group, its leader first."""
    members = []
    for pid in sorted(psutil.pids(), key=lambda pid: pid != group):
        with suppress(OSError, psutil.Error):
            if pid and os.getpgid(pid) == group and (member := _describe(psutil.Process(pid))):
                members.append(member)
    return tuple(members)


def session_leaders() -> dict[int, int]:
    """By its parent, each process that leads a session, and so may have a terminal of its own."""
    leaders = {}
    for pid in filter(None, psutil.pids()):
        with suppress(*_UNREADABLE):
            if os.getsid(pid) == pid:
                leaders[psutil.Process(pid).ppid()] = pid
    return leaders


def _describe(process: psutil.Process) -> Process | None:
    if (status := process.status()) == psutil.STATUS_ZOMBIE:
        return None
    command, executable = "\0".join(command_of(process)).rstrip("\0"), None
    with suppress(*_UNREADABLE):
        executable = process.exe()
    return Process(
        argv=tuple((command or _name_of(process)).split("\0")),
        pid=process.pid,
        started=str(birth_of(process)),
        executable=executable or None,
        stopped=status == psutil.STATUS_STOPPED,
    )


def _name_of(process: psutil.Process) -> str:
    """psutil completes a long name from the command line."""
    try:
        return process.name()
    except (psutil.AccessDenied, SystemError):
        return ""


def facts_of(pid: int) -> tuple[str, Mapping[str, str], float]:
    process = psutil.Process(pid)
    return process.cwd(), variables_of(process), started_at(process)


def environment_of(pid: int) -> dict[str, str]:
    try:
        return variables_of(psutil.Process(pid))
    except psutil.Error:
        return {}


def start_of(pid: int) -> str | None:
    with suppress(psutil.Error):
        if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
            return str(birth_of(process))
    return None


def terminal_of(pid: int) -> str | None:
    """The path of its terminal, or None if it has none or has gone."""
    # psutil lists the terminals once, and would miss each one that has been opened since.
    psutil._psposix.get_terminal_map.cache_clear()  # type: ignore[attr-defined]
    with suppress(psutil.Error):
        return psutil.Process(pid).terminal()
    return None


def birth_of(process: psutil.Process) -> float:
    """The kernel's own record of the start, which stays as it is for the process's life.

    `create_time()` moves when the machine sleeps or its clock is set. psutil gives the unmoved
    value no public name. On macOS it is a time since the epoch, and on Linux one since the boot.
    """
    return float(process._ident[1] or 0)  # type: ignore[attr-defined]


def started_at(process: psutil.Process) -> float:
    """In seconds since the epoch, to compare with the time of a file."""
    return birth_of(process) if sys.platform == "darwin" else process.create_time()


def command_of(process: psutil.Process) -> list[str]:
    """Empty if it can't be read. A title that was written over it leaves empty words."""
    try:
        words = process.cmdline()
    except _UNREADABLE:
        return []
    # On macOS, psutil cuts the padding short, and its length tells how much the title hides.
    if sys.platform == "darwin" and len(words) > 1 and not any(words[1:]):
        return [words[0], *takewhile(not_, _words_in(start_area(process.pid))[1:])]
    return words


def variables_of(process: psutil.Process) -> dict[str, str]:
    """Empty if they can't be read. macOS hides those of its own programs, such as /bin/zsh."""
    with suppress(*_UNREADABLE):
        if found := process.environ():
            return found
        # psutil takes the padding after a title for the end of the environment.
        if sys.platform == "darwin":
            return _variables_in(start_area(process.pid))
    return {}


def start_area(pid: int) -> bytes:
    """On macOS: the count of arguments, the program's path, the arguments and the variables."""
    name = (ctypes.c_int * 3)(*_KERN_PROCARGS2, pid)
    area = ctypes.create_string_buffer(os.sysconf("SC_ARG_MAX"))
    size = ctypes.c_size_t(len(area))
    if ctypes.CDLL(None).sysctl(name, 3, area, ctypes.byref(size), None, ctypes.c_size_t(0)):
        return b""
    return area.raw[: size.value]


def _words_in(area: bytes) -> list[str]:
    return os.fsdecode(area[4:].partition(b"\0")[2].lstrip(b"\0")).split("\0")


def _variables_in(area: bytes) -> dict[str, str]:
    count = int.from_bytes(area[:4], sys.byteorder)
    settings = takewhile(bool, dropwhile(not_, _words_in(area)[count:]))
    return dict(each.split("=", 1) for each in settings if "=" in each)


def daemons_with(option: str) -> Iterator[tuple[int, str, float]]:
    """This user's processes that have `option` and no terminal: pid, its value, and the start."""
    for process in psutil.process_iter():
        command = command_of(process)
        if option in command[:-1]:
            with suppress(psutil.Error):
                if process.uids().real == os.getuid() and not terminal_of(process.pid):
                    yield process.pid, command[command.index(option) + 1], started_at(process)
