"""A stand-in for the runtime of Orca 1.4."""

import json
import re
import threading
import uuid
from dataclasses import dataclass, field

from fm_deliver.screen.grid import Grid
from tests.multiplexers.stand_ins.server import RefusedError, StandIn, Terminal

_RULE = re.compile(r"[─━-]{8,}")
_STOCK_PLACEHOLDER = re.compile(r'Try ["“].*|Ask Codex to do anything|Ask a follow-up question')


def _uuid():
    return str(uuid.uuid4())


@dataclass
class Leaf:
    terminal: Terminal
    title: str | None
    orphaned: bool = False
    handle: str = field(default_factory=lambda: f"term_{_uuid()}")
    incarnation: str = field(default_factory=_uuid)


class OrcaStandIn(StandIn):
    def __init__(self, folder, env):
        self.folder, self.leaves, self.worktrees = folder, {}, ["/"]
        self.token, self.runtime = _uuid(), _uuid()
        self.source = "screen"
        self._places = threading.Semaphore(32)
        self.held_by_phone = self.reopens = False
        super().__init__(folder / "orca.sock", env)
        transports = [
            {"kind": "websocket", "endpoint": ""},
            {"kind": "unix", "endpoint": self.path},
        ]
        runtime = {"runtimeId": self.runtime, "authToken": self.token, "transports": transports}
        (folder / "orca-runtime.json").write_text(json.dumps(runtime))

    def _converse(self, connection):
        """Node hangs up on a connection beyond the most."""
        if not self._places.acquire(blocking=False):
            connection.close()
            return
        try:
            super()._converse(connection)
        finally:
            self._places.release()

    def success(self, request, result):
        meta = {"runtimeId": self.runtime}
        return {"id": request["id"], "ok": True, "result": result, "_meta": meta}

    def failure(self, request, code):
        return {"id": request["id"], "ok": False, "error": {"code": code, "message": code}}

    def frame(self, reply):
        return b'{"_keepalive":true}\n' + super().frame(reply)

    def admit(self, request, session):
        if request.get("authToken") != self.token:
            raise RefusedError("unauthorized")

    def reload(self):
        """Every handle goes stale, and the programs live on."""
        for leaf in self.leaves.values():
            leaf.handle = f"term_{_uuid()}"

    def status_get(self, params):
        return {"runtimeId": self.runtime, "appVersion": "1.4.187"}

    def terminal_list(self, params):
        found = [self._summary(*each) for each in self.leaves.copy().items()]
        tabs = []
        for each in found:
            leaf = self.leaves[f"{each['tabId']}:{each['leafId']}"]
            if leaf.orphaned:
                each["tabId"] = each["leafId"] = f"pty:{each['ptyId']}"
            else:
                tabs.append({"tabId": each["tabId"], "title": leaf.title or each["title"]})
        shown = found[: params.get("limit", 200)]
        listing = {"terminals": shown, "totalCount": len(found), "truncated": shown != found}
        if params.get("includeVisualLayouts", True):
            first, second = ({"type": "group", "tabs": tabs[side::2]} for side in (0, 1))
            root = {"type": "split", "first": first, "second": second}
            listing["visualLayouts"] = [{"worktreePath": "/", "root": root}]
        return listing

    def terminal_show(self, params):
        return {"terminal": self._summary(*self._find(params)) | {"agentWait": None}}

    def terminal_read(self, params):
        _, leaf = self._find(params)
        seen = leaf.terminal.capture()
        rows, draft = _cut_draft(Grid(seen))
        read = {"handle": leaf.handle, "status": "exited" if seen.dead else "running"}
        read |= {"tail": [row for row in rows if row.strip()], "truncated": False}
        source = self.source and (self.source if params.get("screen") else "stream")
        if source != "screen":
            read["tail"], draft = [], None
        extras = {"source": source, "draft": draft}
        return {"terminal": read | {key: value for key, value in extras.items() if value}}

    def terminal_send(self, params):
        _, leaf = self._find(params)
        if leaf.terminal.exited:
            raise RefusedError("terminal_not_writable")
        text = params.get("text", "") + "\r" * bool(params.get("enter"))
        # A caller that doesn't say what it is passes for an old phone app.
        locked = self.held_by_phone and params.get("client", {}).get("type", "mobile") != "mobile"
        text = "" if locked else text
        leaf.terminal.write(text)
        sent = {"accepted": not locked, "bytesWritten": len(text.encode())}
        return {"send": {"handle": leaf.handle, **sent}}

    def terminal_create(self, params):
        top = params["worktree"].removeprefix("path:")
        if top not in self.worktrees:
            raise RefusedError("selector_not_found")
        key = f"{_uuid()}:{_uuid()}"
        marks = {"ORCA_PANE_KEY": key, "ORCA_USER_DATA_PATH": str(self.folder)}
        argv = ["/bin/sh", "-c", params.get("command", "sh")]
        terminal = self.start(argv, top, params.get("env", {}) | marks)
        self.leaves[key] = leaf = Leaf(terminal, params.get("title"))
        return {"terminal": {"handle": leaf.handle}}

    def terminal_focus(self, params):
        self.in_front, leaf = self._find(params)
        return {"focus": {"handle": leaf.handle}}

    def terminal_close(self, params):
        key, leaf = self._find(params)
        self.leaves.pop(key).terminal.close()
        if self.reopens:
            self.leaves[key] = Leaf(self.start(["/bin/sh"], None, {}), None)
        return {"close": {"handle": leaf.handle}}

    def _find(self, params):
        for key, leaf in self.leaves.copy().items():
            if leaf.handle == params["terminal"]:
                return key, leaf
        raise RefusedError("terminal_handle_stale")

    def _summary(self, key, leaf):
        tab, leaf_id = key.split(":")
        running = not leaf.terminal.exited
        return {
            "handle": leaf.handle,
            "tabId": tab,
            "leafId": leaf_id,
            "ptyId": f"pty-{leaf_id}",
            "incarnationId": leaf.incarnation,
            "title": leaf.terminal.capture().title or leaf.title,
            "connected": running,
            "writable": running,
        }


def _cut_draft(grid):
    """The rows with only the glyph of a composer that Orca knows, and that composer's text."""
    rows = list(grid.rows)
    x, y = grid.cursor
    top = y
    while top > 0 and rows[top][:1] in ("", " "):
        top -= 1
    glyph = rows[top][:1]
    under_rule = glyph == "❯" and _RULE.fullmatch(grid.row(top - 1))
    over_footer = glyph in ("›", "»") and any(" · " in row for row in rows[y + 2 :])
    if not (grid.cursor_visible and (under_rule or over_footer)):
        return rows, None
    end = y + 1
    while grid.row(end) and not _RULE.fullmatch(rows[end]):
        end += 1
    lines = [rows[top][1:], *rows[top + 1 : end]]
    draft = "\n".join(line.strip() for line in lines).strip()
    if not draft or (x == 2 and _STOCK_PLACEHOLDER.fullmatch(draft)):
        return rows, None
    rows[top:end] = [glyph]
    return rows, draft
