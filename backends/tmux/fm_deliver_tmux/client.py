"""Talking to one tmux server: where its socket is, how to quote, and what its errors mean."""

import os
import re
from collections.abc import Sequence

from fm_deliver.plugin import BackendError, Reason, run_program

Command = Sequence[str]

_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_OTHER_VERSION_SIGNS = ("server exited unexpectedly", "protocol version mismatch")
_OTHER_VERSION = (
    "If the server is still running, that usually means that it is another version than the "
    "`tmux` on PATH. Put the tmux that started it first on PATH, or restart the server."
)


def socket_folder() -> str:
    """Where tmux keeps the sockets that `-L` names."""
    base = os.environ.get("TMUX_TMPDIR", "")
    return os.path.realpath(f"{base if os.path.exists(base) else '/tmp'}/tmux-{os.getuid()}")


def socket_path(server: str) -> str:
    """One spelling for each server. A word without a slash is a name, as after `-L`."""
    path = os.path.expanduser(server) if os.sep in server else f"{socket_folder()}/{server}"
    return os.path.realpath(path)


def enclosing_socket() -> str | None:
    """The socket of the server that this process runs in."""
    path = os.environ.get("TMUX", "").rsplit(",", 2)[0]
    return os.path.realpath(path) if path else None


def call(
    socket: str, *commands: Command, timeout: float, stdin: bytes = b"", writes: bool = False
) -> str:
    """Run commands back to back in one client, up to the first that fails."""
    argv = ["tmux", *arguments(socket, *commands)]
    done = run_program(argv, timeout=timeout, stdin=stdin, writes=writes)
    return output(socket, *done, writes=writes)


def arguments(socket: str, *commands: Command) -> list[str]:
    folder, name = os.path.split(socket)
    # tmux makes its own socket folder, and checks its owner, only under -L. Without -u it
    # rewrites the output in the C locale.
    argv = ["-u", *(("-L", name) if folder == socket_folder() else ("-S", socket))]
    for command in commands:
        argv += [f"{word[:-1]}\\;" if word.endswith(";") else word for word in command]
        argv.append(";")
    return argv[:-1]


def output(socket: str, code: int, stdout: str, stderr: str, *, writes: bool = False) -> str:
    """What a client printed, if it succeeded."""
    # A client that fails to start a server says so, and exits 0.
    if code or (stderr and not stdout):
        raise _failure(socket, stderr.strip().partition("\n")[0], writes)
    return stdout


def verbatim_flag(socket: str, data: bytes, timeout: float) -> str:
    """From 3.7, a paste spells out control bytes (ESC as ^[) without -S, which older ones lack."""
    if not _CONTROL_BYTE.search(data):
        return ""
    # Asked directly, list-commands would start a server where there is none.
    usage = call(socket, ["if-shell", "-F", "1", "list-commands paste-buffer"], timeout=timeout)
    return "-S" if re.search(r"\[-\w*S", usage) else ""


def no_pane(address: str) -> BackendError:
    return BackendError(
        Reason.NO_PANE, f"There is no tmux pane {address!r}. `fm-deliver list` shows the agents."
    )


def _failure(socket: str, complaint: str, writes: bool) -> BackendError:
    if complaint.startswith("can't find pane"):
        return no_pane(complaint.partition(": ")[2])
    if complaint.startswith("no current target"):
        return BackendError(Reason.NO_PANE, f"The tmux server at {socket} has no panes.")
    if complaint.startswith("access not allowed") or complaint.endswith("(Permission denied)"):
        return BackendError(
            Reason.ACCESS_DENIED, f"tmux refused access to {socket}. Run as the user who owns it."
        )
    if complaint.startswith(("no server running", "error connecting to")):
        return BackendError(
            Reason.NO_SERVER,
            f"No tmux server is running at {socket}. Start one, or name another as "
            "tmux@SOCKET:PANE.",
        )
    return BackendError(
        Reason.BACKEND_ERROR,
        f"tmux at {socket} failed: {complaint or 'it gave no reason'}."
        + (f" {_OTHER_VERSION}" if complaint.startswith(_OTHER_VERSION_SIGNS) else ""),
        maybe_written=writes,
    )
