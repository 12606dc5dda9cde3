"""A stand-in for one zellij 0.45.1 session, on real ptys. Run it with `--server SOCKET`.

Its traps are zellij's: a missing pane is no error, a plugin shares a terminal's number, the cursor
counts the frame and is null when hidden, a scrolled pane is frozen, and Enter starts an exited
command again. Writes may also come as zellij's own messages, of which half a one does nothing.
"""

import argparse
import io
import json
import marshal
import socketserver
import sys
import threading
from contextlib import suppress
from itertools import count

from fm_deliver.plugin import BackendError
from fm_deliver_pty.pane import Pane

SIZE = (120, 40)
BRACKETS = (b"\x1b[200~", b"\x1b[201~")
PLACE = {"pane_x": 0, "pane_y": 1, "pane_content_x": 1, "pane_content_y": 2}
DONE = b"\x02\0\0\0\x12\0"
numbers, terminals = count(), {}


class Terminal:
    def __init__(self, options):
        self.id, self.options = next(numbers), options
        self.frozen, self.writing = None, threading.Lock()
        self.start()

    def start(self):
        env = {"ZELLIJ": "0", "ZELLIJ_PANE_ID": str(self.id)}
        env["ZELLIJ_SESSION_NAME"] = sys.argv[-1].rpartition("/")[2]
        self.pane = Pane(str(self.id), self.options.words, cwd="/", name=None, env=env, size=SIZE)

    def write(self, data):
        seen = self.pane.capture()
        if seen.dead:
            if data in (b"\r", b"\n", b" "):
                self.start()
        elif data not in BRACKETS or self.pane.bracketed_paste:
            with suppress(BackendError):
                self.pane.write(data, seen, 5)

    def rows(self):
        return self.frozen or self.pane.capture().screen.removesuffix("\n").split("\n")

    def entry(self):
        seen = self.pane.capture()
        x, y = seen.cursor
        return {
            **PLACE,
            "id": self.id,
            "is_plugin": False,
            "title": seen.title or "",
            "exited": seen.dead,
            "is_held": seen.dead,
            "pane_content_columns": seen.cols,
            "pane_content_rows": seen.rows,
            "cursor_coordinates_in_pane": [x + 1, y + 1] if seen.cursor_visible else None,
            "terminal_command": " ".join(self.options.words),
            "tab_name": self.options.name or f"Tab #{self.id + 1}",
        }


def parse(words):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--pane-id", action="append")
    for option in ("--name", "--format"):
        parser.add_argument(option)
    for flag in ("--json", "--ansi", "--no-focus", "--close-on-exit"):
        parser.add_argument(flag, action="store_true")
    end = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:end])
    options.words = words[end + 1 :]
    return options


def subscribe(options):
    printed = ""
    for name in options.pane_id:
        if name not in terminals:
            return 2, printed, f"Pane {name} not found\n"
        rows = terminals[name].rows()
        printed += json.dumps({"event": "pane_update", "pane_id": name, "viewport": rows}) + "\n"
    raise NotImplementedError("a subscription that stays open")


def act(verb, options):
    if verb == "list-panes":
        entries = [terminal.entry() for terminal in list(terminals.values())]
        plugins = [{**entry, "is_plugin": True, "exited": False} for entry in entries[:1]]
        return json.dumps(plugins + entries, indent=2)
    if verb == "new-tab":
        made = Terminal(options)
        terminals[f"terminal_{made.id}"] = made
        return f"{made.id + 1}\n"
    if terminal := terminals.get(options.pane_id[0]):
        if verb == "close-pane":
            terminals.pop(options.pane_id[0]).pane.close()
        elif verb == "scroll-up":
            terminal.frozen = ["scrollback", *terminal.rows()[:-1]]
        elif verb == "scroll-to-bottom":
            terminal.frozen = None
        elif verb == "write":
            terminal.write(bytes(map(int, options.words)))
    return ""


def varints(stream):
    value = shift = 0
    while byte := stream.read(1):
        value, shift = value | (byte[0] & 0x7F) << shift, shift + 7
        if byte[0] < 0x80:
            yield value
            value = shift = 0


def fields(message):
    stream, found = io.BytesIO(message), {}
    for key in (values := varints(stream)):
        value = next(values)
        found[key >> 3] = stream.read(value) if key & 7 == 2 else value
    return found


def carry_out(action):
    ((kind, content),) = fields(action).items()
    content = fields(content)
    if kind == 109:
        pane, writes = content[2], [BRACKETS[0], content[1], BRACKETS[1]]
    elif kind == 100:
        pane, writes = content[1], [bytes(varints(io.BytesIO(content[2])))]
    else:
        raise NotImplementedError(f"action {kind}")
    if terminal := terminals.get(f"terminal_{fields(pane)[1]}"):
        with terminal.writing:
            for data in writes:
                terminal.write(data)


class Request(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            while len(head := self.rfile.read(4)) == 4:
                if not (size := int.from_bytes(head, "little")):
                    return self.run(*marshal.load(self.rfile))
                message = self.rfile.read(size)
                if len(message) < size or 11 in fields(message):
                    break
                carry_out(fields(fields(message)[9])[1])
                self.wfile.write(DONE)
        return None

    def run(self, command, *words):
        for name, terminal in list(terminals.items()):
            if terminal.options.close_on_exit and terminal.pane.capture().dead:
                terminals.pop(name, None)
        if command == "subscribe":
            reply = subscribe(parse(words))
        else:
            reply = 0, act(words[0], parse(words[1:])), ""
        self.wfile.write(marshal.dumps(reply))


class Server(socketserver.ThreadingUnixStreamServer):
    request_queue_size = 128
    daemon_threads = True


if __name__ == "__main__":
    with Server(sys.argv[-1], Request) as server:
        server.serve_forever()
