"""A stand-in for one zellij 0.45.1 session, on real ptys. Run it with `--server SOCKET`.

Its traps are zellij's: a missing pane is no error, a plugin shares a terminal's number, the cursor
counts the frame and is null when hidden, a scrolled pane is frozen, and Enter starts an exited
command again.
"""

import argparse
import json
import marshal
import socketserver
import sys
from contextlib import suppress
from itertools import count

from fm_deliver.plugin import BackendError
from fm_deliver_pty.pane import Pane

SIZE = (120, 40)
BRACKETS = (b"\x1b[200~", b"\x1b[201~")
PLACE = {"pane_x": 0, "pane_y": 1, "pane_content_x": 1, "pane_content_y": 2}
numbers, terminals = count(), {}


class Terminal:
    def __init__(self, options):
        self.id, self.options = next(numbers), options
        self.frozen = None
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
        else:
            (text,) = map(str.encode, options.words)
            for data in {"write-chars": [text], "paste": [BRACKETS[0], text, BRACKETS[1]]}[verb]:
                terminal.write(data)
    return ""


class Request(socketserver.StreamRequestHandler):
    def handle(self):
        if not self.rfile.peek():
            return
        command, *words = marshal.load(self.rfile)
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
