"""A stand-in for herdr 0.8.2, protocol 20."""

import os
import re
from dataclasses import dataclass, field
from itertools import count

from fm_deliver.model.capture import Capture
from fm_deliver.screen.grid import Grid
from tests.multiplexers.stand_ins.keys import encode
from tests.multiplexers.stand_ins.server import SIZE, RefusedError, StandIn, Terminal

_KEYS = r"enter|return|esc|escape|tab|backspace|space|up|down|left|right|f\d+|."
_QUEUE = 1024
_FULL_SCREEN = 1049
_FIRST_WITH_ROWS = 16
OK = {"type": "ok"}


def _terminal_id():
    return f"term_{os.urandom(7).hex()}"


@dataclass
class Pane:
    """Each has a tab of its own."""

    workspace: str
    tab: str
    terminal: Terminal
    label: str | None
    status: str = "unknown"
    name: str | None = None
    history: tuple[str, ...] = ("an old row",)
    terminal_id: str = field(default_factory=_terminal_id)


class HerdrStandIn(StandIn):
    unknown_method = "invalid_request"

    def __init__(self, folder, env):
        self.panes, self.workspaces, self.protocol = {}, {}, 20
        self._old_ids, self._numbers, self._focused = {}, {}, None
        super().__init__(folder / "herdr.sock", env)

    def success(self, request, result):
        return {"id": request["id"], "result": result}

    def failure(self, request, code):
        unread = code == "invalid_request"
        error = {"code": code, "message": f"{code}: {request['params']}"}
        return {"id": "" if unread else request["id"], "error": error}

    def restart(self, argv):
        """The ids stay, and the programs are new."""
        for pane_id, pane in self._living().items():
            terminal = self.start(argv, pane.terminal.cwd, {})
            self.panes[pane_id] = Pane(pane.workspace, pane.tab, terminal, pane.label)
            pane.terminal.close()

    def server_live_handoff(self, params):
        """Pane ids stay. Old ids, closed workspaces and full screens are forgotten."""
        for pane in (living := self._living().values()):
            pane.terminal_id = _terminal_id()
            emulated = pane.terminal._pane._terminal
            if emulated._is_set(_FULL_SCREEN):
                emulated.feed(b"\x1b[2J")
        self._old_ids.clear()
        while self.workspaces and next(reversed(self.workspaces)) not in (
            pane.workspace for pane in living
        ):
            self._numbers.pop(self.workspaces.popitem()[0])
        return OK

    def pane_move(self, params):
        old_id, pane = self._find(params)
        destination = params["destination"]
        pane.workspace = destination.get("workspace_id") or self._new_workspace(None)
        pane_id, pane.tab = self._next_ids(pane.workspace)
        self.panes[pane_id] = self._old_ids[old_id] = self.panes.pop(old_id)
        return {"type": "pane_move", "move_result": {"pane": self._info(pane_id, pane)}}

    def pane_report_agent(self, params):
        self._find(params)[1].status = params["state"]
        return OK

    def agent_rename(self, params):
        self._find({"pane_id": params["target"]})[1].name = params["name"]
        return OK

    def agent_list(self, params):
        named = [(id, pane) for id, pane in self._living().items() if pane.name]
        agents = [self._info(id, pane) | {"name": pane.name} for id, pane in named]
        return {"type": "agent_list", "agents": agents}

    def ping(self, params):
        return {"type": "pong", "version": "0.8.2", "protocol": self.protocol}

    def workspace_list(self, params):
        panes = {pane.workspace: pane for pane in self._living().values()}
        return {"type": "workspace_list", "workspaces": list(map(self._workspace, panes.values()))}

    def tab_list(self, params):
        return {"type": "tab_list", "tabs": list(map(self._tab, self._living().values()))}

    def pane_list(self, params):
        return {"type": "pane_list", "panes": [self._info(*it) for it in self._living().items()]}

    def pane_get(self, params):
        return {"type": "pane_info", "pane": self._info(*self._find(params))}

    def pane_process_info(self, params):
        pane_id, pane = self._find(params)
        members = [
            {"pid": each.pid, "name": os.path.basename(each.argv[0]), "argv": list(each.argv)}
            for each in pane.terminal.foreground() or ()
        ]
        info = {
            "pane_id": pane_id,
            "shell_pid": pane.terminal.pid,
            "foreground_process_group_id": members[0]["pid"] if members else None,
            "foreground_processes": members[::-1],
        }
        return {"type": "pane_process_info", "process_info": info}

    def pane_read(self, params):
        pane_id, pane = self._find(params)
        source, form, lines = params["source"], params.get("format", "text"), params.get("lines")
        screen = pane.terminal.capture().screen
        if source == "visible":
            screen = pane.terminal.scrolled_to or screen
        rows = screen.removesuffix("\n").split("\n")
        if form == "text" or source == "detection":
            rows = Grid(Capture(screen=screen)).rows
        if source.startswith("recent"):
            if form == "text" and (lines or 80) > SIZE[1]:
                pane.terminal.write("\x1b[<64;1;1M")
            rows = [*pane.history, *rows][-(lines or 80) :]
        read = {"pane_id": pane_id, "workspace_id": pane.workspace, "tab_id": pane.tab}
        read |= {"source": source, "format": form, "revision": 0, "truncated": False}
        return {"type": "pane_read", "read": read | {"text": "\r\n".join(rows).rstrip("\r\n")}}

    def pane_send_text(self, params):
        self._find(params)[1].terminal.write(params["text"])
        return OK

    def pane_send_input(self, params):
        terminal = self._find(params)[1].terminal
        keys = [encode(key, _KEYS) for key in params.get("keys", ())]
        if None in keys:
            raise RefusedError("invalid_key")
        text = params.get("text", "")
        if text and terminal.takes_pastes:
            text = f"\x1b[200~{text}\x1b[201~"
        terminal.write(text + "".join(keys))
        return OK

    def pane_send_keys(self, params):
        self.pane_send_input({"pane_id": params["pane_id"], "keys": params["keys"][:_QUEUE]})
        if len(params["keys"]) > _QUEUE:
            raise RefusedError("pane_send_failed")
        return OK

    def pane_focus(self, params):
        pane_id, self._focused = self._find(params)
        self.in_front = pane_id
        return self.pane_get({"pane_id": pane_id})

    def pane_close(self, params):
        self.panes.pop(self._find(params)[0]).terminal.close()
        return OK

    def workspace_create(self, params):
        workspace = self._new_workspace(params.get("label"))
        pane_id, pane = self._add(workspace, params | {"label": None})
        created = {"workspace": self._workspace(pane), "tab": self._tab(pane)}
        return {"type": "workspace_created", "root_pane": self._info(pane_id, pane), **created}

    def layout_apply(self, params):
        old = [it for it in self._living().items() if it[1].tab == params.get("tab_id")]
        workspace = old[0][1].workspace if old else params.get("workspace_id")
        if workspace not in self.workspaces:
            raise RefusedError("workspace_not_found")
        pane_id, pane = self._add(workspace, params["root"])
        for replaced, _ in old:
            self.panes.pop(replaced).terminal.close()
        layout = {"workspace_id": workspace, "tab_id": pane.tab, "zoomed": False}
        layout |= {"focused_pane_id": pane_id, "root": {"type": "pane", "pane_id": pane_id}}
        return {"type": "layout_apply", "layout": layout}

    def _new_workspace(self, label):
        workspace = f"w{len(self.workspaces) + 1}"
        self.workspaces[workspace], self._numbers[workspace] = label or workspace, count(9)
        return workspace

    def _next_ids(self, workspace):
        number = next(self._numbers[workspace])
        return f"{workspace}:p{number:X}", f"{workspace}:t{number:X}"

    def _add(self, workspace, start):
        pane_id, tab = self._next_ids(workspace)
        marks = {"HERDR_ENV": "1", "HERDR_SOCKET_PATH": self.path, "HERDR_PANE_ID": pane_id}
        argv = start.get("command") or ["/bin/sh"]
        terminal = self.start(argv, start.get("cwd"), start.get("env", {}) | marks)
        self.panes[pane_id] = pane = Pane(workspace, tab, terminal, start.get("label"))
        return pane_id, pane

    def _living(self):
        return {key: pane for key, pane in self.panes.copy().items() if not pane.terminal.exited}

    def _find(self, params):
        """No id means the focused pane, and an old form such as `1-2` goes by position."""
        living, wanted = self._living(), params.get("pane_id") or "1-1"
        if re.fullmatch(r"\d+-\d+", wanted) and living:
            return next(iter(living.items()))
        moved = self._old_ids.get(wanted)
        wanted = next((id for id, pane in living.items() if pane is moved), wanted)
        if wanted not in living:
            raise RefusedError("pane_not_found")
        return wanted, living[wanted]

    def _shared(self, pane):
        return {
            "workspace_id": pane.workspace,
            "focused": pane is self._focused,
            "agent_status": pane.status,
        }

    def _info(self, pane_id, pane):
        back = 5 if pane.terminal.scrolled_to else 0
        scroll = {"offset_from_bottom": back, "max_offset_from_bottom": 5, "viewport_rows": SIZE[1]}
        return self._shared(pane) | {
            "pane_id": pane_id,
            "terminal_id": pane.terminal_id,
            "tab_id": pane.tab,
            "revision": 0,
            "label": pane.label,
            "cwd": pane.terminal.cwd,
            "terminal_title": pane.terminal.capture().title,
            **({"scroll": scroll} if self.protocol >= _FIRST_WITH_ROWS else {}),
        }

    def _tab(self, pane):
        tab = {"tab_id": pane.tab, "number": 1, "label": pane.label or "1", "pane_count": 1}
        return self._shared(pane) | tab

    def _workspace(self, pane):
        counts = {"number": 1, "pane_count": 1, "tab_count": 1, "active_tab_id": pane.tab}
        return self._shared(pane) | counts | {"label": self.workspaces[pane.workspace]}
