"""Running a multiplexer's client within a time limit."""

import os
import select
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from typing import IO, NamedTuple

from fm_deliver.model.errors import BackendError
from fm_deliver.model.reasons import Reason

HELD_LOCKS: ContextVar[tuple[int, ...]] = ContextVar("held_locks", default=())
"""Descriptors that a writing client inherits. If we are killed, it keeps them until it is done."""


class Finished(NamedTuple):
    code: int
    stdout: str
    stderr: str


class _Client(subprocess.Popen[bytes]):
    def wait(self, timeout: float | None = None) -> int:
        """With a limit, `Popen` sleeps for 1 ms if the output ends just before the process does."""
        if timeout and hasattr(os, "pidfd_open") and self.poll() is None:
            with suppress(OSError), open(os.pidfd_open(self.pid), "rb", buffering=0) as process:
                ending = select.poll()
                ending.register(process, select.POLLIN)
                ending.poll(1)
        return super().wait(timeout)


def run_program(
    argv: Sequence[str],
    *,
    timeout: float,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    writes: bool = False,
) -> Finished:
    """Run to the end, whatever the exit code. Set `writes` if the call may type into a pane."""
    program = os.path.basename(argv[0])
    try:
        with ExitStack() as files:
            source = as_input(stdin, files) if stdin else subprocess.DEVNULL
            client = files.enter_context(
                _Client(
                    argv,
                    stdin=source,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    env=env,
                    start_new_session=True,  # Ctrl-C must not cut a write short.
                    pass_fds=HELD_LOCKS.get() if writes else (),
                )
            )
            # After a time-out this waits for the client alone, not for the end of its output,
            # which a stopped server holds open.
            files.callback(client.kill)
            stdout, stderr = client.communicate(timeout=timeout)
    except FileNotFoundError:
        raise BackendError(
            Reason.BACKEND_MISSING, f"{program} was not found. Install it, or put it on PATH."
        ) from None
    except subprocess.TimeoutExpired:
        raise BackendError(
            Reason.BACKEND_TIMEOUT,
            f"{program} did not answer within {timeout:g} s. Check that it is not stopped.",
            maybe_written=writes,
        ) from None
    except (OSError, ValueError) as error:
        raise BackendError(Reason.BACKEND_ERROR, f"{program} could not run: {error}.") from None
    return Finished(
        client.returncode, stdout.decode(errors="replace"), stderr.decode(errors="replace")
    )


def as_input(data: bytes, files: ExitStack) -> IO[bytes]:
    """A file with no name. A pipe would end early if we were killed, and pass for the whole."""
    try:
        file = files.enter_context(_nameless_file())
        file.write(data)
        file.seek(0)
    except OSError as error:
        raise BackendError(
            Reason.BACKEND_ERROR,
            f"No temporary file could be written: {error}. Set TMPDIR to a folder with room.",
        ) from None
    return file


def _nameless_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):  # It spares the disk, and the import of tempfile.
        return open(os.memfd_create("fm-deliver"), "w+b")
    import tempfile

    return tempfile.TemporaryFile()


def check_launch(argv: Sequence[str], cwd: str, env: Mapping[str, str] | None = None) -> None:
    """Refuse a missing folder or program, which a multiplexer would not report."""
    import shutil

    if not os.path.isdir(cwd):
        raise BackendError(Reason.BAD_ARGUMENT, f"There is no folder {cwd!r} to start in.")
    program = argv[0] if argv else ""
    where = os.path.join(cwd, program) if os.sep in program else program
    if not shutil.which(where, path=(env or {}).get("PATH")):
        raise BackendError(
            Reason.PROGRAM_MISSING,
            f"There is no program {program!r}. Install it, or put it on PATH.",
        )
