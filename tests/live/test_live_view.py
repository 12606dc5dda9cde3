"""`list --live` at 80x24, driven by keys, over real Claude Code and Codex."""

import re
from functools import partial

from tests.live.lab.model import TOOL_COMMAND, TOOL_FILE
from tests.support.live_view import COLOUR
from tools.list_picture import scene

MARKED_UP = "[bold]x[/] [/oops] :smile: \x1b[41mred\x1b]0;title\x07"
# A colour of its own, black or white, or any background would not suit every theme.
FIXED_COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:30|37|38|97|4[0-8]|10[0-7])[;m]")


def test_a_person_works_from_the_view():
    with scene() as made:
        claude, codex = made.agents["api"].model, made.agents["tests"].model
        view = made.live_view((80, 24))
        view.shows("! api", TOOL_COMMAND, "1  Yes", "a answer", "q quit")
        assert view.row("api")[:3] == ["!", "api", "blocked"]
        assert view.row("tests")[:2] == ["tests", "busy"]
        assert COLOUR.search(view.screen("-e"))
        assert not FIXED_COLOUR.search(view.screen("-e"))

        view.press("a", "y", "Enter")
        view.until((made.home.project / TOOL_FILE).exists, "the approved command")
        view.until(lambda: claude.times_received("Then update the docs."), "the stored message")
        view.until(lambda: view.row("api")[:3] == ["●", "api", "idle"], "an unread turn")

        view.choose("tests")
        view.press("i", "Enter")
        view.until(lambda: view.row("tests")[:2] == ["tests", "idle"], "the interrupt")
        view.shows("Its last turn was interrupted.")
        codex.replies.extend([MARKED_UP] * 2)  # The interrupted request may yet take one.
        view.press("s", "Say it.", "Enter")
        view.shows(r"[bold]x[/] [/oops] :smile:", r"\x1b[41mred\x1b]0;title\x07")
        view.until(lambda: view.row("tests")[:1] == ["●"], "a quick turn's mark")
        assert not FIXED_COLOUR.search(view.screen("-e"))
        assert view.tmux_says("#{pane_title}") != "title"

        view.press("t", "And this.", "Enter")
        view.until(lambda: codex.turns()[-1:] == ["And this."], "the task")
        view.choose("api")
        pane = made.home.fm("state", "api", "--json").json["target"].rpartition(":")[2]
        shown = partial(made.server.run, "display", "-p", "-t", pane, "#{window_active}")
        assert shown().strip() == "0"
        view.press("f")
        view.until(lambda: shown().strip() == "1", "the agent's window")
        view.press("q")
        view.shows("exit 0, modes kept")
    assert [codex.times_received(text) for text in ("Say it.", "And this.")] == [1, 1]
    assert [claude.times_received(text) for text in ("Say it.", "And this.")] == [0, 0]
