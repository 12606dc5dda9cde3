"""All of the practice agent's I/O: the terminal, the events file and the orders socket."""

import json
import os
import select
import signal
import socket
import sys
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TextIO

from fm_deliver.testing.practice.agent import Agent
from fm_deliver.testing.practice.faults import Faults
from fm_deliver.testing.practice.keyboard import Keyboard
from fm_deliver.testing.practice.view import Frame, draw

_TERMINAL = 0


def run(events_path: str | None, orders_path: str | None) -> None:
    with ExitStack() as stack:
        events = stack.enter_context(open(events_path or os.devnull, "a", encoding="utf-8"))
        stack.enter_context(_raw_terminal())
        session = Session(Agent(partial(_record, events)))
        listener = stack.enter_context(_listen(orders_path)) if orders_path else None
        session.serve(listener)


class Session:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.faults = Faults(agent)
        self._keyboard = Keyboard()
        self._drawn: tuple[os.terminal_size, Frame] | None = None

    def serve(self, listener: socket.socket | None) -> None:
        resizes = _resize_pipe()
        while True:
            timeout = self._settle()
            if self.faults.dying:
                os.kill(os.getpid(), signal.SIGKILL)
            if not self.agent.running:
                return
            watched = [resizes]
            watched += [listener.fileno()] if listener else []
            watched += [] if self.faults.stalled else [_TERMINAL]
            ready = select.select(watched, [], [], timeout)[0]
            if resizes in ready:
                os.read(resizes, 4096)
                self._drawn = None
            if listener and listener.fileno() in ready:
                self._take_order(listener)

    def _settle(self) -> float | None:
        """Handle all that has arrived, and draw. Returns how long there is nothing to do."""
        if not self.faults.frozen:
            self.faults.inputs.extend(self._keyboard.feed(self._read()))
            self.faults.pass_inputs()
        timeout = None if self.faults.frozen else self.agent.advance()
        self._draw()
        return timeout

    def _read(self) -> bytes:
        chunks = []
        while select.select([_TERMINAL], [], [], 0)[0]:
            chunks.append(os.read(_TERMINAL, 65536))
            if not chunks[-1]:
                raise SystemExit(1)
        return b"".join(chunks)

    def _draw(self) -> None:
        size = os.get_terminal_size(_TERMINAL)
        frame = draw(self.agent, size.columns or 80, size.lines or 24)
        if self._drawn == (size, frame):
            return
        self._drawn = (size, frame)
        padded = frame.rows + [""] * (size.lines - len(frame.rows))
        # Erase, then write: after a full row, erasing would take its last cell.
        rows = "".join(f"\x1b[{number};1H\x1b[K{row}" for number, row in enumerate(padded, 1))
        column, row = frame.cursor or (0, len(frame.rows) - 1)
        _write(f"\x1b[?25l{rows}\x1b[{row + 1};{column + 1}H" + "\x1b[?25h" * bool(frame.cursor))

    def _take_order(self, listener: socket.socket) -> None:
        """Input that came first is handled first, and the answer follows the redraw."""
        with listener.accept()[0] as connection, connection.makefile("rb") as lines:
            self._settle()
            try:
                self.faults.obey(*json.loads(lines.readline()))
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                answer: dict[str, object] = {"error": repr(error)}
            else:
                self._settle()
                answer = self._status()
            connection.sendall(json.dumps(answer).encode() + b"\n")

    def _status(self) -> dict[str, object]:
        return {
            "pid": os.getpid(),
            "composer": self.agent.editor.text,
            "busy": self.agent.busy,
            "dialog": self.agent.dialog is not None,
            "queue": list(self.agent.queue),
            "stalled": self.faults.stalled,
        }


def _record(events: TextIO, event: str, **fields: object) -> None:
    print(json.dumps({"event": event, "time": time.time(), **fields}), file=events, flush=True)


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


@contextmanager
def _raw_terminal() -> Iterator[None]:
    saved = termios.tcgetattr(_TERMINAL)
    tty.setraw(_TERMINAL)
    _write("\x1b[?2004h\x1b[?7l")
    try:
        yield
    finally:
        _write("\x1b[?2004l\x1b[?7h\x1b[?25h\r\n\r\n\r\n")
        termios.tcsetattr(_TERMINAL, termios.TCSADRAIN, saved)


def _listen(path: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    # A rename replaces the socket of an earlier run, and shows this one only once it listens.
    listener.bind(f"{path}~")
    listener.listen()
    os.replace(f"{path}~", path)
    return listener


def _resize_pipe() -> int:
    """A descriptor that is readable after the terminal has changed its size."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    signal.signal(signal.SIGWINCH, lambda *_: None)
    return reader
