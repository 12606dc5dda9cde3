"""A stand-in for the cmux app's socket."""

import plistlib
import re
import uuid
from dataclasses import dataclass, field

from fm_deliver.model.capture import Capture
from fm_deliver.screen.graphemes import width
from fm_deliver.screen.grid import Grid
from fm_deliver.screen.style import PLAIN, restyle
from tests.multiplexers.stand_ins.keys import encode
from tests.multiplexers.stand_ins.server import RefusedError, StandIn, Terminal

_KEYS = r"enter|return|esc(ape)?|tab|backspace|delete|space|up|down|left|right|home|end|page\w+"


def _uuid():
    return str(uuid.uuid4()).upper()


@dataclass
class Surface:
    """Each has a workspace of its own, in the second window."""

    terminal: Terminal
    title: str | None
    workspace: str = field(default_factory=_uuid)


class CmuxStandIn(StandIn):
    one_request_each = False
    longest_line = 16 << 20

    def __init__(self, folder, env):
        self.surfaces = {}
        self.mode, self.password = "automation", None
        self.capability, self.tokens_seen = _uuid(), set()
        self.keeps_workspaces = False
        self._bundle = folder / "cmux.app"
        (self._bundle / "Contents").mkdir(parents=True)
        info = plistlib.dumps({"CFBundleShortVersionString": "0.64.22"})
        (self._bundle / "Contents/Info.plist").write_bytes(info)
        super().__init__(folder / "cmux.sock", env)

    def success(self, request, result):
        return {"id": request["id"], "ok": True, "result": result}

    def failure(self, request, code):
        error = {"code": code, "message": f"{code}: {request['params']}"}
        return {"id": request["id"], "ok": False, "error": error}

    def opened(self, line):
        """No caller counts as the app's descendant."""
        token = None
        if line.startswith(b"_cmux_capability_v1 "):
            _, token, line = line.split(b" ", 2)
            self.tokens_seen.add(token.decode())
        if self.mode == "cmuxOnly" and token != self.capability.encode():
            return "ERROR: アクセスが拒否されました\n".encode()
        return super().opened(line)

    def admit(self, request, session):
        if request["method"] == "auth.login":
            if not self.password:
                raise RefusedError("auth_unconfigured")
            if request["params"]["password"] != self.password:
                raise RefusedError("auth_failed")
            session["logged in"] = True
        elif self.password and not session:
            raise RefusedError("auth_required")

    def auth_login(self, params):
        return {"authenticated": True}

    def system_identify(self, params):
        return {"socket_path": self.path, "app_bundle_path": str(self._bundle)}

    def system_tree(self, params):
        browser = {"id": _uuid(), "type": "browser", "title": "docs", "tty": None}
        windows = [[{"id": _uuid(), "title": "web", "panes": [{"surfaces": [browser]}]}], []]
        living = self._living()
        # A tty is what a shell's prompt last reported, perhaps before the app was restarted.
        ttys = [None, *(each.terminal.tty for each in living.values())]
        for (key, surface), tty in zip(living.items(), ttys, strict=False):
            title = surface.terminal.capture().title or "Terminal"
            leaf = {"id": key, "type": "terminal", "title": title, "tty": tty}
            panes = [{"surfaces": [leaf]}]
            windows[1].append({"id": surface.workspace, "title": surface.title, "panes": panes})
        shown = windows if params.get("all_windows") else windows[:1]
        return {"windows": [{"workspaces": workspaces} for workspaces in shown]}

    def surface_read_text(self, params):
        ids, terminal = self._find(params)
        screen = terminal.capture().screen
        if not (params.get("lines") or params.get("scrollback")):
            screen = terminal.scrolled_to or screen
        return ids | {"text": "\n".join(Grid(Capture(screen=screen)).rows).rstrip("\n")}

    def terminal_replay(self, params):
        ids, terminal = self._find(params)
        seen = terminal.capture()
        following = params.get("anchor") != "screen" and terminal.scrolled_to
        column, row = seen.cursor
        grid = {
            "format": "cmux.render-grid.v1",
            "surface_id": ids["surface_id"],
            "columns": seen.cols,
            "rows": seen.rows,
            "full": True,
            "scrollback_rows": params.get("max_scrollback_rows", 4000),
            "cursor": {"row": row, "column": column, "visible": seen.cursor_visible},
            "modes": [{"code": 2004, "ansi": False, "on": terminal.takes_pastes}],
        }
        return ids | {"render_grid": grid | _spans(following or seen.screen)}

    def terminal_paste(self, params):
        ids, terminal = self._find(params)
        if not params.get("text"):
            raise RefusedError("invalid_params")
        text = re.sub(
            r"[\x00\x03-\x05\x08\x0f\x11-\x13\x15-\x17\x1a-\x1c\x7f]", " ", params["text"]
        )
        text = f"\x1b[200~{text}\x1b[201~" if terminal.takes_pastes else text.replace("\n", "\r")
        submits = params.get("submit_key", "return") != "none"
        terminal.write(text + "\r" * submits)
        return ids | {"submitted": submits}

    def surface_send_text(self, params):
        ids, terminal = self._find(params)
        terminal.write(params["text"].replace("\n", "\r").replace("\b", "\x7f"))
        return ids | {"queued": False}

    def surface_send_key(self, params):
        ids, terminal = self._find(params)
        if (key := encode(name := params["key"].lower(), _KEYS)) is None:
            raise RefusedError("invalid_params")
        # Ghostty is given no character for these.
        lost = "space|alt.[a-z]" + "|ctrl.[a-z]" * terminal.kitty_keys
        if not re.fullmatch(lost, name):
            terminal.write(key)
        return ids | {"queued": False}

    def workspace_create(self, params):
        key = _uuid()
        marks = {"CMUX_SURFACE_ID": key, "CMUX_SOCKET_PATH": self.path}
        argv = ["/bin/sh", "-c", f"exec {params.get('initial_command', 'sh')}"]
        env = params.get("initial_env", {}) | marks
        terminal = self.start(argv, params.get("working_directory"), env)
        self.surfaces[key] = surface = Surface(terminal, params.get("title"))
        return {"workspace_id": surface.workspace}

    def surface_focus(self, params):
        ids, _ = self._find(params)
        self.in_front = ids["surface_id"]
        return ids

    def surface_close(self, params):
        self._find(params)
        raise RefusedError("invalid_state")

    def workspace_close(self, params):
        for key, surface in self._living().items():
            if surface.workspace == params["workspace_id"] and not self.keeps_workspaces:
                self.surfaces.pop(key).terminal.close()
        return {"workspace_id": params["workspace_id"]}

    def _living(self):
        return {key: each for key, each in self.surfaces.copy().items() if not each.terminal.exited}

    def _find(self, params):
        """No id means the focused surface."""
        key = params.get("surface_id") or next(iter(self._living()), None)
        surface = self.surfaces.get(key)
        if not surface or params.get("workspace_id", surface.workspace) != surface.workspace:
            raise RefusedError("not_found")
        return {"workspace_id": surface.workspace, "surface_id": key}, surface.terminal


def _spans(screen):
    """Colours are resolved, the theme's included, and unstyled blanks are gaps."""
    ids, spans, style = {PLAIN: 0}, [], PLAIN
    for row, line in enumerate(screen.split("\n")):
        column = 0
        for position, part in enumerate(re.split(r"\x1b\[([0-9;:]*)m", line)):
            if position % 2:
                style = restyle(style, part)
                continue
            if part.strip(" ") or (part and style != PLAIN):
                place = {"row": row, "column": column, "cell_width": width(part)}
                spans.append(place | {"text": part, "style_id": ids.setdefault(style, len(ids))})
            column += width(part)
    styles = [
        {
            "id": number,
            "foreground": "#" + bytes(style.fg or (254, 254, 254)).hex(),
            "background": "#" + bytes(style.bg or (1, 1, 1)).hex(),
            "faint": style.dim,
            "italic": style.italic,
            "inverse": style.reverse,
        }
        for style, number in ids.items()
    ]
    return {"styles": styles, "row_spans": spans}
