"""Agents as people set them up: status lines, colours and key maps."""

import json
import shlex

import pytest

from tests.live.judging import assert_arrives, assert_refused, deliver
from tests.live.lab import Lab
from tests.live.lab.session import START_TIMEOUT
from tests.live.staging import token

TALL_STATUS = "❯ 1. task\n────────────\n$ 0.12\n> x\nfive\nsix\nseven\nlast row"
ENTER_IS_A_NEWLINE = {
    "claude": {
        ".claude/keybindings.json": {
            "bindings": [
                {"context": "Chat", "bindings": {"enter": "chat:newline", "ctrl+s": "chat:submit"}}
            ]
        }
    },
    "pi": {
        ".pi/agent/keybindings.json": {"tui.input.submit": "ctrl+s", "tui.input.newLine": "enter"}
    },
}
SCREEN_READERS = {
    "claude": ({"env": {"CLAUDE_AX_SCREEN_READER": "1"}}, "manual mode on"),
    "gemini": ({"args": ("--screen-reader",)}, "Type your"),
}


def change_settings(lab, files):
    for name, changes in files.items():
        path = lab.home.path / name
        settings = json.loads(path.read_text()) if path.exists() else {}
        lab.home.write({name: json.dumps(settings | changes)})


def test_a_tall_status_line_and_a_label_in_the_rule():
    with Lab("claude", args=("--name", "my-label"), autostart=False) as lab:
        status = {"type": "command", "command": shlex.join(["echo", TALL_STATUS])}
        change_settings(lab, {".claude/settings.json": {"statusLine": status}})
        lab.start()
        lab.wait_for(r"(?s)─ my-label ─.*last row")
        assert_arrives(lab, token())


def test_no_status_line():
    with Lab("codex", args=("-c", "tui.status_line=[]"), autostart=False) as lab:
        lab.type(shlex.join(lab.agent.argv) + "\r")
        lab.wait_for("OpenAI Codex")
        assert_arrives(lab, token())
        assert "fake-model" not in lab.screen()


@pytest.mark.parametrize("term", ["xterm-256color", "screen"])
def test_a_terminal_without_true_colour(term):
    with Lab("gemini", colours="256", autostart=False) as lab:
        lab.server.run("set", "-w", "-t", lab.pane, "window-style", "fg=#ffffff,bg=#000000")
        lab.start("env", "-u", "TERM_PROGRAM", "-u", "TMUX", f"TERM={term}")
        assert "▄▄▄▄▄▄▄▄" not in lab.screen()
        assert_arrives(lab, "one\ntwo")
        assert_arrives(lab, token())
        lab.paste(draft := token())
        lab.wait_for(draft)
        assert_refused(lab, 4, "draft")


def test_vim_normal_mode():
    with Lab("claude", autostart=False) as lab:
        change_settings(lab, {".claude.json": {"editorMode": "vim"}})
        lab.start()
        lab.wait_for("INSERT")
        lab.keys("Escape")
        lab.wait_gone("INSERT")
        assert_arrives(lab, "dd is not a command here")


@pytest.mark.parametrize("name", ENTER_IS_A_NEWLINE)
def test_enter_as_a_newline_is_reported_and_an_override_mends_it(name):
    with Lab(name, autostart=False) as lab:
        change_settings(lab, ENTER_IS_A_NEWLINE[name])
        lab.start()
        # The proof takes all of this timeout, and the echo has to fit in it too.
        receipt = lab.send(text := token(), wait=90, timeout=8)
        assert (receipt.exit_code, receipt.reason) == (3, "still_in_composer"), receipt
        assert not lab.model.times_received(text)

        lab.home.write({f".config/fm-deliver/harnesses/{name}.toml": 'submit.key = "C-s"\n'})
        deliver(lab, later := token())
        lab.wait(lambda: lab.model.times_received(later), "the later message")
        assert [turn.strip() for turn in lab.model.turns()] == [later]


def test_a_queue_key_that_is_rebound():
    with Lab("codex", args=("-c", 'tui.keymap.composer.queue="ctrl-q"')) as lab:
        assert_arrives(lab, token())
        lab.submit("SLOW 300")
        receipt = lab.send(text := token(), wait=30, timeout=30)
        assert receipt.outcome == "queued"
        lab.model.release()
        lab.wait(lambda: lab.model.times_received(text), "the queued message")


@pytest.mark.soak
@pytest.mark.parametrize("colours", ["truecolor", "none"])
def test_a_terminal_without_focus(colours):
    with Lab("gemini", colours=colours) as lab:
        assert_arrives(lab, token())
        lab.type("\x1b[O")
        lab.wait(lambda: "\x1b[7m" not in lab.screen(ansi=True), "the caret to go")
        assert_arrives(lab, token())
        assert_arrives(lab, "one\ntwo")


@pytest.mark.soak
@pytest.mark.parametrize("name", SCREEN_READERS)
def test_a_screen_reader_mode(name):
    options, ready = SCREEN_READERS[name]
    with Lab(name, autostart=False, **options) as lab:
        lab.type(shlex.join(lab.agent.argv) + "\r")
        lab.wait_for(ready, START_TIMEOUT)
        assert_arrives(lab, token())
        assert_arrives(lab, "one\n\ntwo " + "long words " * 14 + "end")
        lab.paste(draft := token())
        lab.wait_for(draft)
        assert_refused(lab, 4, "draft")


@pytest.mark.soak
@pytest.mark.parametrize("look", [{"colours": "none"}, {"colours": "256", "theme": "light"}])
def test_a_suggestion_that_is_not_dim(look):
    with Lab("claude", env={"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "1"}, **look) as lab:
        assert_arrives(lab, token())
        assert_arrives(lab, token())
        lab.wait_for(lab.model.suggestion)
        assert_arrives(lab, token())
