"""Which processes have a terminal's keyboard, and what a process says of itself."""

import os
import sys
import termios
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from fm_deliver import plugin
from fm_deliver.model.capture import Process
from fm_deliver.model.errors import BackendError
from fm_deliver.plugin.programs import run_program

_START_FIELD = 19
"""Of /proc/PID/stat, counted from the field after the name: clock ticks since the boot."""
_TERMINALS = ("/dev/pts/", "/dev/tty", "/dev/console")
LAUNCH_MARK = "FM_DELIVER_LAUNCH"


class _Stat(NamedTuple):
    pid: int
    state: str
    parent: int
    group: int
    session: int
    foreground_group: int
    started: str


def foreground_of(pid: int, *, whole: bool = True) -> tuple[Process, ...] | None:
    """The foreground process group of the terminal that `pid` runs on, or None if unknown.

    Unless `whole`, all but the first may be left out. That is enough for `leader_changed`.
    """
    return foreground_by_proc(pid, whole) if sys.platform == "linux" else foreground_by_ps(pid)


def start_of(pid: int) -> str | None:
    """As `Process.started`, or None if there is no such process."""
    if sys.platform != "linux":
        return plugin.process_table.start_of(pid)
    stat = _stat(pid)
    return stat.started if stat else None


def leader_changed(then: tuple[Process, ...] | None, now: tuple[Process, ...] | None) -> bool:
    """Whether the program that had the keyboard is known to have lost it, or to be stopped."""
    if not then or not now:
        return False
    before, after = then[0], now[0]
    return (before.pid, before.started) != (after.pid, after.started) or (
        after.stopped and not before.stopped
    )


def foreground_by_proc(pid: int, whole: bool = True) -> tuple[Process, ...] | None:
    own = _stat(pid)
    if own is None or own.foreground_group <= 0:
        return None
    group = own.foreground_group
    leader = own if pid == group else _stat(group)
    if leader and not whole and (first := _describe(leader)):
        return (first,)
    hosted: dict[int, int] = {}
    if leader and os.path.exists(f"/proc/{group}/task/{group}/children"):
        members = _walk_group(leader, hosted)
    else:
        everyone = (_stat(int(name)) for name in os.listdir("/proc") if name.isdigit())
        members = [stat for stat in everyone if stat and stat.group == group]
    members.sort(key=lambda stat: (stat.pid != group, int(stat.started), stat.pid))
    return tuple(filter(None, (_describe(each, hosted.get(each.pid)) for each in members))) or None


def foreground_by_ps(pid: int) -> tuple[Process, ...] | None:
    try:
        group = int(run_program(["ps", "-o", "tpgid=", "-p", str(pid)], timeout=2).stdout)
    except (BackendError, ValueError):
        return None
    if group <= 0:
        return None
    hosted = plugin.process_table.session_leaders()
    members = (
        replace(each, relays_to=foreground_by_ps(hosted[each.pid]) or ())
        if each.pid in hosted
        else each
        for each in plugin.process_table.members_of(group)
    )
    return tuple(members) or None


def _walk_group(leader: _Stat, hosted: dict[int, int]) -> list[_Stat]:
    """The leader, the rest of its pipeline, and their descendants that stayed in the group.

    `hosted` gains, by its parent, each child that has a terminal of its own.
    """
    members = {leader.pid: leader}
    parents = [leader.pid] if leader.pid == leader.session else [leader.pid, leader.parent]
    while parents:
        for child in _children(parents.pop()):
            if child in members or (stat := _stat(child)) is None:
                continue
            if stat.group == leader.pid:
                members[child] = stat
                parents.append(child)
            elif stat.session == child and stat.foreground_group > 0:
                hosted[stat.parent] = child
    return list(members.values())


def _children(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            yield from map(int, _read(f"/proc/{pid}/task/{thread}/children").split())


def _stat(pid: int) -> _Stat | None:
    """None for a process that has ended, whether or not its parent has noticed."""
    # The name, in brackets, may itself hold spaces and brackets.
    fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].decode().split()
    if not fields or fields[0] in "ZX":
        return None
    state, parent, group, session, _terminal, foreground = fields[:6]
    return _Stat(pid, state, int(parent), int(group), int(session), int(foreground), fields[19])


def _describe(stat: _Stat, hosted: int | None = None) -> Process | None:
    # A process that set its title pads the rest with NULs. In mid-exec it has only a name.
    command = _read(f"/proc/{stat.pid}/cmdline").rstrip(b"\0")
    command = command or _read(f"/proc/{stat.pid}/comm").rstrip(b"\n")
    if not command:
        return None
    executable = None
    with suppress(OSError):
        link = os.readlink(b"/proc/%d/exe" % stat.pid)
        executable = link.removesuffix(b" (deleted)").decode(errors="replace")
    output = ""
    with suppress(OSError):
        output = os.readlink(f"/proc/{stat.pid}/fd/1")
    return Process(
        argv=tuple(command.decode(errors="replace").split("\0")),
        pid=stat.pid,
        started=stat.started,
        executable=executable,
        stopped=stat.state == "T",
        relays_to=(foreground_by_proc(hosted) or ()) if hosted else (),
        redirected=bool(output) and not output.startswith(_TERMINALS),
        line_mode=_is_in_line_mode(stat.pid) if output.startswith("/dev/pts/") else None,
    )


def _is_in_line_mode(pid: int) -> bool | None:
    with suppress(OSError, termios.error):
        terminal = os.open(f"/proc/{pid}/fd/1", os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            return bool(termios.tcgetattr(terminal)[3] & termios.ICANON)
        finally:
            os.close(terminal)
    return None


def _read(path: str) -> bytes:
    """A look reads a file for each of the agent's threads, and `open` would double the calls."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            data = b""
            while more := os.read(descriptor, 65536):
                data += more
            return data
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def facts_of(pid: int) -> tuple[str, Mapping[str, str], float]:
    """Its directory, its environment, and when it started. Raises if it can't be asked."""
    return facts_by_proc(pid) if sys.platform == "linux" else plugin.process_table.facts_of(pid)


def facts_by_proc(pid: int) -> tuple[str, Mapping[str, str], float]:
    cwd = os.readlink(f"/proc/{pid}/cwd")
    settings = (
        each.partition("=") for each in os.fsdecode(_read_whole(f"{pid}/environ")).split("\0")
    )
    ticks = int(_read_whole(f"{pid}/stat").rpartition(b")")[2].split()[_START_FIELD])
    # The boot time in /proc/stat is cut to whole seconds, and a relaunch can be quicker than that.
    boot = time.time() - float(_read_whole("uptime").split()[0])
    return (
        cwd if os.path.exists(cwd) else cwd.removesuffix(" (deleted)"),
        {name: value for name, equals, value in settings if name and equals},
        boot + ticks / os.sysconf("SC_CLK_TCK"),
    )


def _read_whole(name: str) -> bytes:
    with open(f"/proc/{name}", "rb", buffering=0) as file:
        return file.readall()


def environment_of(pid: int | None) -> dict[str, str]:
    """Empty if it can't be read."""
    return plugin.process_table.environment_of(pid) if pid else {}
