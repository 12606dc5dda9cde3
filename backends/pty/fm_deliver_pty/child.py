"""Starting a program on a new terminal, and ending it."""

import os
import re
import shutil
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

import pexpect

from fm_deliver.plugin import BackendError, Reason

# These describe the caller's terminal, which is not the program's.
_OUTER = ("COLUMNS", "LINES", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE")
_GRACE = 1.0


class Child:
    def __init__(
        self, argv: Sequence[str], cwd: str, env: Mapping[str, str], size: tuple[int, int]
    ) -> None:
        inherited = {key: value for key, value in os.environ.items() if key not in _OUTER}
        env = {**inherited, "TERM": "xterm-256color", "COLORTERM": "truecolor", **env}
        program, *arguments = argv
        where = os.path.join(cwd, program) if os.sep in program else program
        program = os.path.abspath(shutil.which(where, path=env.get("PATH")) or where)
        try:
            self._process = pexpect.spawn(
                # Given no arguments, pexpect splits the program's path into words.
                program if arguments else re.sub(r"(\W)", r"\\\1", program),
                arguments,
                cwd=cwd,
                env=env,
                dimensions=(size[1], size[0]),
            )
        except (OSError, ValueError, pexpect.ExceptionPexpect) as error:
            raise BackendError(Reason.BAD_ARGUMENT, f"{argv[0]!r} can't start: {error}.") from None
        self._process.ptyproc.delayafterclose = 0  # type: ignore[attr-defined]
        assert self._process.pid
        self.pid: int = self._process.pid
        self.descriptor: int = self._process.child_fd
        os.set_blocking(self.descriptor, False)
        # However this process dies, the kernel then hangs up, unless another holds a copy.
        os.set_inheritable(self.descriptor, False)

    def alive(self) -> bool:
        return bool(self._process.isalive())

    def end(self) -> None:
        """Hang up, then kill what is left of the program's group."""
        if self.alive():
            for signals in ((signal.SIGHUP, signal.SIGCONT), (signal.SIGKILL,)):
                for number in signals:
                    with suppress(OSError):
                        os.killpg(self.pid, number)
                deadline = time.monotonic() + _GRACE
                while self.alive() and time.monotonic() < deadline:
                    time.sleep(0.002)
        with suppress(pexpect.ExceptionPexpect):
            self._process.close()
