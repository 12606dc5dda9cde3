"""Agents as people set them up: status lines, colours and key maps."""

import json
import shlex

import pytest

from tests.live.judging import assert_arrives, assert_refused, deliver
from tests.live.lab import Lab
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
