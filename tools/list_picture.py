"""Writes docs/list.svg from a run of `list` over real agents.

python -m tests.live.lab isolate -- python -m tools.list_picture
"""

import io
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

import fm_deliver
from tests.live.lab import Agent, Home
from tests.live.lab.home import FM_DELIVER
from tests.live.lab.tmux import TmuxServer
from tests.live.lab.waiting import wait_until

PICTURE = Path(__file__).parents[1] / "docs/list.svg"
COLUMNS = 80

# Rich's own template loads a font from the web.
_SVG = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font-family: "DejaVu Sans Mono", monospace; font-size: {char_height}px }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


@contextmanager
def scene() -> Iterator[tuple[Home, TmuxServer, dict[str, str]]]:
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
        for kind, name, text, activity in (
            ("codex", "tests", "SLOW 300", "busy"),
            ("claude", "api", "TOOL", "blocked"),
        ):
            agent = stack.enter_context(Agent(kind, home))
            with home.as_user(**agent.env | inside):
                pane = fm_deliver.launch(kind, name=name, cwd=agent.cwd, args=agent.argv[1:])
                assert pane.send(text, wait=60).ok, pane.peek()
                assert pane.wait(activity, timeout=60).ok, pane.peek()
        with home.as_user(**inside):
            assert pane.send("Then update the docs.", durable=True, wait=0).outcome == "stored"
        yield home, server, inside


def screen_of_list(home: Home, server: TmuxServer) -> str:
    script = "echo '$ fm-deliver list'; fm-deliver list; echo THE END; exec cat"
    pane = server.open("sh", "-c", script, cwd=home.project, env=home.env, size=(COLUMNS, 24))

    def screen() -> str:
        return server.run("capture-pane", "-p", "-e", "-t", pane)

    wait_until(lambda: "THE END" in screen(), "the table", 60)
    return screen().rpartition("THE END")[0].rpartition("\n")[0]


def svg(screen: str) -> str:
    console = Console(width=COLUMNS, record=True, file=io.StringIO())
    console.print(Text.from_ansi(screen))
    return console.export_svg(title="", theme=MONOKAI, code_format=_SVG, unique_id="list")


if __name__ == "__main__":
    with scene() as (home, server, _):
        PICTURE.write_text(svg(screen_of_list(home, server)), encoding="utf-8")
