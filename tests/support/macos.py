"""macOS's ways, as far as Linux can act them out. They are taken from psutil's and XNU's source.

Only the test's own process and the zellij stand-in are changed. On a Mac, only the sleep is acted.
"""

import errno
import os
import socket
import sys
from pathlib import Path

import psutil

from fm_deliver.plugin import process_table

LONGEST_SOCKET = 103
ON_A_MAC = sys.platform == "darwin"
_PROTECTED = {"sh", "bash", "dash", "zsh", "login", "env"}
_Platform = psutil._psplatform.Process


class MacOS:
    """`unreadable` has the pids for which psutil raises SystemError."""

    def __init__(self, patch):
        self.unreadable, self._slept = set(), 0
        self._move_the_boot_time(patch)
        self._fail_to_read(patch)
        if not ON_A_MAC:
            self._hide_environments(patch)
            self._change_sockets(patch)
            patch.setattr(sys, "platform", "darwin")

    def sleep(self, seconds):
        """The boot time moves, and psutil adds that to every start."""
        self._slept += seconds

    def _move_the_boot_time(self, patch):
        real, boot = _Platform.create_time, 0 if ON_A_MAC else psutil.boot_time()

        def create_time(process, monotonic=False):
            return boot + real(process, monotonic=True) + (0 if monotonic else self._slept)

        patch.setattr(_Platform, "create_time", create_time)
        psutil.process_iter.cache_clear()

    def _fail_to_read(self, patch):
        def failing(real):
            def read(process):
                if process.pid in self.unreadable:
                    raise SystemError("returned a result with an exception set")
                return real(process)

            return read

        for name in ("cmdline", "environ"):
            patch.setattr(_Platform, name, failing(getattr(_Platform, name)))

    def _hide_environments(self, patch):
        real, real_command = _Platform.environ, _Platform.cmdline

        def cmdline(process):
            return real_command(process)[: _count(_proc(process.pid, "cmdline")) or None]

        def environ(process):
            found = real(process)
            titled = _proc(process.pid, "cmdline").endswith(b"\0\0")
            return {} if titled or _is_protected(process.pid) else found

        def start_area(pid):
            command = _proc(pid, "cmdline")
            count = _count(command).to_bytes(4, sys.byteorder)
            rest = b"" if _is_protected(pid) else _proc(pid, "environ") + b"\0\0ptr_munge=\0"
            return count + b"/path/of/program\0\0\0" + command + rest

        patch.setattr(_Platform, "cmdline", psutil._psplatform.wrap_exceptions(cmdline))
        patch.setattr(_Platform, "environ", environ)
        patch.setattr(process_table, "start_area", start_area)

    def _change_sockets(self, patch):
        def limited(real):
            def call(link, path):
                if link.family == socket.AF_UNIX and len(os.fsencode(path)) > LONGEST_SOCKET:
                    raise OSError(errno.ENAMETOOLONG, "AF_UNIX path too long")
                return real(link, path)

            return call

        def getsockopt(link, *option, real=socket.socket.getsockopt):
            peer_pid = link.family == socket.AF_UNIX and option == (0, 2)
            return real(link, *((socket.SOL_SOCKET, socket.SO_PEERCRED) if peer_pid else option))

        for name in ("bind", "connect"):
            patch.setattr(socket.socket, name, limited(getattr(socket.socket, name)))
        patch.setattr(socket.socket, "getsockopt", getsockopt)
        patch.setenv("STAND_IN_LONGEST_SOCKET", str(LONGEST_SOCKET))


def _proc(pid, name):
    return Path(f"/proc/{pid}/{name}").read_bytes()


def _count(command):
    """A titled process is taken to have had two words, as a script with no arguments has."""
    return len(command.rstrip(b"\0").split(b"\0")) + command.endswith(b"\0\0")


def _is_protected(pid):
    return os.path.basename(os.readlink(f"/proc/{pid}/exe")) in _PROTECTED
