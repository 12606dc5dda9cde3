"""What the stand-ins share: a JSON-lines socket in front of real programs on real ptys.

A stand-in is written from a program's documents and source. It shows that a backend agrees with
our reading of them, and not that the real program behaves so.
"""

import json
import os
import re
import socket
import threading
from contextlib import suppress
from functools import cached_property

from fm_deliver.plugin import BackendError, Capture, terminal_of
from fm_deliver_pty.pane import Pane

SIZE = (120, 40)
_WRITE_TIMEOUT = 30


class RefusedError(Exception):
    """An error reply, by its code."""


class _Pane(Pane):
    kitty_keys = False

    def _serve(self):
        feed = self._terminal.feed

        def noting(data):
            for sign in re.findall(rb"\x1b\[([<>])\d*u", data):
                self.kitty_keys = sign == b">"
            feed(data)

        self._terminal.feed = noting
        super()._serve()


class Terminal:
    """One program. `scrolled_to` is what a person who has scrolled back is looking at."""

    def __init__(self, argv, cwd, env):
        settings = [f"{key}={value}" for key, value in env.items()]
        command = ["/usr/bin/env", "-i", "TERM=xterm-256color", "COLORTERM=truecolor"]
        self._pane = _Pane("pty", [*command, *settings, *argv], cwd=cwd, name="", env={}, size=SIZE)
        self.cwd = cwd
        self.pid = self._pane._child.pid
        self.scrolled_to = None
        self.capture, self.foreground = self._pane.capture, self._pane.foreground
        self.close = self._pane.close

    @cached_property
    def tty(self):
        return terminal_of(self.pid)

    @property
    def exited(self):
        return self.foreground() == ()

    @property
    def takes_pastes(self):
        return self._pane.bracketed_paste

    @property
    def kitty_keys(self):
        return self._pane.kitty_keys

    def write(self, text):
        """Like the real programs, it does not look at who is reading."""
        with suppress(BackendError):
            self._pane.write(text.encode(), Capture(screen="", identity="pty"), _WRITE_TIMEOUT)


class StandIn:
    """A subclass has `success`, `failure`, and a method for each request: `a_b` for `a.b`.

    `exchanges` holds each request with its reply. `overrides` maps a request's method, or `*`, to
    what is sent in its place: bytes, `HANG`, or the code of an error.
    """

    HANG = object()
    longest_line = 1 << 20
    one_request_each = True
    unknown_method = "method_not_found"

    def __init__(self, path, env):
        self.path, self.env = str(path), dict(env)
        self.exchanges, self.overrides = [], {}
        self._terminals = []
        self._stopped = threading.Event()
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self.path)
        self._listener.listen(128)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        """As after a crash, the socket's file stays."""
        if not self._stopped.is_set():
            self._stopped.set()
            with socket.socket(socket.AF_UNIX) as waker:
                waker.connect(self.path)
            self._acceptor.join()
            self._listener.close()
        for terminal in self._terminals:
            terminal.close()

    def start(self, argv, cwd, env):
        terminal = Terminal(argv, cwd or os.sep, self.env | env)
        self._terminals.append(terminal)
        return terminal

    def opened(self, line):
        """The request in a line, or else the bytes with which to turn its sender away."""
        return json.loads(line)

    def admit(self, request, session):
        """Raise `RefusedError` unless the request may run. `session` lasts for the connection."""

    def frame(self, reply):
        return json.dumps(reply).encode() + b"\n"

    def _accept(self):
        while True:
            connection, _ = self._listener.accept()
            if self._stopped.is_set():
                connection.close()
                return
            threading.Thread(target=self._converse, args=[connection], daemon=True).start()

    def _converse(self, connection):
        session = {}
        with suppress(ConnectionError), connection, connection.makefile("rb") as lines:
            while (line := lines.readline(self.longest_line)).endswith(b"\n"):
                if isinstance(request := self.opened(line), bytes):
                    connection.sendall(request)
                    return
                connection.sendall(answer := self._answer(request, session))
                if self.one_request_each or not answer.endswith(b"\n"):
                    return

    def _answer(self, request, session):
        method = request["method"]
        override = self.overrides.get(method, self.overrides.get("*"))
        if override is self.HANG:
            self._stopped.wait()
            return b""
        if isinstance(override, bytes):
            return override
        handler = getattr(self, method.replace(".", "_"), None)
        try:
            self.admit(request, session)
            if override or not handler:
                raise RefusedError(override or self.unknown_method)
            reply = self.success(request, handler(request["params"]))
        except RefusedError as refused:
            reply = self.failure(request, str(refused))
        self.exchanges.append((request, reply))
        return self.frame(reply)
