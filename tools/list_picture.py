"""Writes docs/list.svg and docs/live.svg from runs of `list` over real agents.

python -m tests.live.lab isolate -- python -m tools.list_picture
"""

import io
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

import fm_deliver
from tests.live.lab import Agent, Home
from tests.live.lab.home import FM_DELIVER
from tests.live.lab.tmux import TmuxServer
from tests.live.lab.waiting import wait_until
from tests.support.live_view import LiveView, command

DOCS = Path(__file__).parents[1] / "docs"
COLUMNS = 80
LIVE_SIZE = (100, 18)

# Rich's own template loads a font from the web.
_SVG = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font-family: "DejaVu Sans Mono", monospace; font-size: {char_height}px }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">
{backgrounds}{matrix}
</g>
</svg>
"""


class Scene(NamedTuple):
    home: Home
    server: TmuxServer
    inside: dict[str, str]
    agents: dict[str, Agent]
    stack: ExitStack

    def launch(self, kind: str, name: str) -> fm_deliver.Pane:
        agent = self.agents[name] = self.stack.enter_context(Agent(kind, self.home))
        with self.home.as_user(**agent.env | self.inside):
            return fm_deliver.launch(kind, name=name, cwd=agent.cwd, args=agent.argv[1:])

    def live_view(self, size: tuple[int, int], **env: str) -> LiveView:
        place = {"cwd": self.home.project, "env": self.home.env | env, "size": size}
        return LiveView(self.server, self.server.open(*command(FM_DELIVER), **place))


@contextmanager
def scene() -> Iterator[Scene]:
    """Codex is in a turn. Claude Code asks for permission, and a message waits for it."""
    with ExitStack() as stack:
        home = stack.enter_context(Home())
        server = stack.enter_context(TmuxServer(home))
        own = server.open("sh", cwd=home.project, env=home.env, size=(COLUMNS, 24))
        inside = {"TMUX": f"{server.socket},0,0", "TMUX_PANE": own}
        watch = stack.enter_context(
            subprocess.Popen([FM_DELIVER, "watch"], env=home.env | inside, stdout=subprocess.PIPE)
        )
        stack.callback(watch.terminate)
        made = Scene(home, server, inside, {}, stack)
        for kind, name, text, activity in (
            ("codex", "tests", "SLOW 300", "busy"),
            ("claude", "api", "TOOL", "blocked"),
        ):
            pane = made.launch(kind, name)
            with home.as_user(**inside):
                assert pane.send(text, wait=60).ok, pane.peek()
                assert pane.wait(activity, timeout=60).ok, pane.peek()
        with home.as_user(**inside):
            assert pane.send("Then update the docs.", durable=True, wait=0).outcome == "stored"
        yield made


def screen_of_list(home: Home, server: TmuxServer) -> str:
    script = "echo '$ fm-deliver list'; fm-deliver list; echo THE END; exec cat"
    pane = server.open("sh", "-c", script, cwd=home.project, env=home.env, size=(COLUMNS, 24))

    def screen() -> str:
        return server.run("capture-pane", "-p", "-e", "-t", pane)

    wait_until(lambda: "THE END" in screen(), "the table", 60)
    return screen().rpartition("THE END")[0].rpartition("\n")[0]


def screen_of_live_view(made: Scene) -> str:
    """Two more agents are there, and one of them has just finished a turn."""
    docs = made.launch("pi", "docs")
    made.launch("pi", "review")
    view = made.live_view(LIVE_SIZE)
    view.shows("4 agents")
    with made.home.as_user(**made.inside):
        assert docs.send("Describe the new option.", wait=60).ok
    view.shows("1 unread")
    return view.screen("-e", "-N").removesuffix("\n")


def svg(screen: str, columns: int = COLUMNS) -> str:
    console = Console(width=columns, record=True, file=io.StringIO())
    console.print(Text.from_ansi(screen))
    return console.export_svg(title="", theme=MONOKAI, code_format=_SVG, unique_id="list")


if __name__ == "__main__":
    with scene() as made:
        table = svg(screen_of_list(made.home, made.server))
        (DOCS / "list.svg").write_text(table, encoding="utf-8")
        view = svg(screen_of_live_view(made), LIVE_SIZE[0])
        (DOCS / "live.svg").write_text(view, encoding="utf-8")
