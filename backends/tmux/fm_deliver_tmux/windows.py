"""Opening, focusing and closing windows, through libtmux. Nothing else loads that library.

Its objects fail silently, or in the C locale, so this uses its runner and checks each result.
"""

from concurrent.futures import Future
from threading import Thread

from libtmux.common import tmux_cmd
from libtmux.exc import TmuxCommandNotFound

from fm_deliver.plugin import BackendError, Reason
from fm_deliver_tmux import client


def open_window(socket: str, command: client.Command, start: client.Command, timeout: float) -> str:
    """`command` is `new-window` or `new-session`, with options. Returns the new pane's id."""
    return _run(socket, [*command, "-d", "-P", "-F", "#{pane_id}", *start], timeout=timeout).strip()


def focus(socket: str, pane: str, timeout: float) -> None:
    """Without an attached client, the pane is what the next one to attach to its session sees."""
    clients = _run(
        socket,
        ["select-window", "-t", pane],
        ["select-pane", "-t", pane],
        ["list-clients", "-F", "#{client_pid}"],
        timeout=timeout,
    )
    if clients:
        # tmux takes the client that shows the caller's pane, or else the one that was used last.
        _run(socket, ["switch-client", "-t", pane], timeout=timeout)


def close(socket: str, pane: str, timeout: float) -> None:
    _run(socket, ["kill-pane", "-t", pane], timeout=timeout)


def _run(socket: str, *commands: client.Command, timeout: float) -> str:
    # The runner has no time limit, and waits in its constructor. Made in two steps, it shows its
    # process meanwhile.
    call, ended = tmux_cmd.__new__(tmux_cmd), Future[None]()

    def wait_for_tmux() -> None:
        try:
            tmux_cmd.__init__(call, *client.arguments(socket, *commands))
            ended.set_result(None)
        except Exception as error:
            ended.set_exception(error)

    Thread(target=wait_for_tmux, daemon=True).start()
    try:
        ended.result(timeout)
    except TimeoutError:
        if hasattr(call, "process"):
            call.process.kill()
        detail = f"tmux did not answer within {timeout:g} s. Check that it is not stopped."
        raise BackendError(Reason.BACKEND_TIMEOUT, detail) from None
    except TmuxCommandNotFound:
        detail = "tmux was not found. Install it, or put it on PATH."
        raise BackendError(Reason.BACKEND_MISSING, detail) from None
    except (OSError, ValueError) as error:
        raise BackendError(Reason.BACKEND_ERROR, f"tmux could not run: {error}.") from None
    return client.output(socket, call.returncode, "\n".join(call.stdout), "\n".join(call.stderr))
