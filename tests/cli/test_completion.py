"""Tab, pressed in real shells. What counts is the words that the command then gets."""

import os
import shlex
from pathlib import Path

import pytest

from tests.support.command import EXECUTABLE, run
from tests.support.waiting import until

# The function stands in for the command when a line is run. Completion calls the executable.
SHELLS = {
    "bash": (
        "bash --noprofile --rcfile {rc} -i",
        'eval "$(fm-deliver completion bash)"; PS1="ready> "\n'
        'fm-deliver() { printf "<%s>" "$@"; echo; }',
    ),
    "zsh": (
        "zsh -d -i",
        'autoload -U compinit; compinit -u -D; eval "$(fm-deliver completion zsh)"; PS1="ready> "\n'
        'fm-deliver() { printf "<%s>" "$@"; echo; }',
    ),
    "fish": (
        "fish --no-config -i -C 'source {rc}'",
        "fm-deliver completion fish | source; function fish_prompt; echo 'ready> '; end\n"
        "function fm-deliver; printf '<%s>' $argv; echo; end",
    ),
}


@pytest.mark.parametrize("shell", [pytest.param(s, marks=pytest.mark.shells) for s in SHELLS])
def test_tab_completes(shell, tmp_path, tmux_server, tmux_pane_id):
    command, settings = SHELLS[shell]
    rc = tmp_path / ".zshrc"
    rc.write_text(settings)
    env = {name: value for name, value in os.environ.items() if name.startswith("XDG_")}
    env |= {"ZDOTDIR": tmp_path, "PATH": f"{Path(EXECUTABLE).parent}:{os.environ['PATH']}"}
    pane = tmux_server.open(shlex.split(command.format(rc=rc)), size=(200, 50), env=env)

    def screen():
        return tmux_server.run("capture-pane", "-p", "-t", pane)

    def check(typed, *expected):
        tmux_server.run("send-keys", "-l", "-t", pane, f"fm-deliver {typed}\t\r")
        printed = "".join(f"<{word}>" for word in expected)
        try:
            until(lambda: printed in screen(), printed)
        except AssertionError as error:
            raise AssertionError(screen()) from error

    until(lambda: "ready>" in screen(), "the prompt")
    target = f"tmux:{tmux_pane_id}"
    check("pee", "peek")
    check("state tmux:%", "state", target)
    check("peek %", "peek", tmux_pane_id)
    check("send tm", "send", target)
    check("send --to tm", "send", "--to", target)
    check("send --all --only-harness prac", "send", "--all", "--only-harness", "practice")
    check("when tm", "when", target)
    check("relaunch api --as prac", "relaunch", "api", "--as", "practice")
    check("wait tm", "wait", target)
    check("state tmux:%9 --harness prac", "state", "tmux:%9", "--harness", "practice")
    check("launch clau", "launch", "claude")


def complete(line, part, env=None):
    asked = {"_FM_DELIVER_COMPLETE": "bash_complete", "COMP_LINE": line, "COMP_PART": part}
    return run(env=asked | (env or {})).stdout.split()


def test_names_and_other_servers(tmux_server, launched):
    address = launched["target"].split(":")[-1]
    assert complete("fm-deliver state a", "a") == ["plain,api"]
    assert complete("fm-deliver state tmux@", "@") == [f"plain,@{tmux_server.socket}:{address}"]
    assert complete("fm-deliver state --harness=prac", "prac") == ["plain,practice"]
    assert complete("fm-deliver state --host box a", "a") == []


def test_a_bad_config_offers_nothing(config_folder):
    (config_folder / "config.toml").write_text("[")
    assert complete("fm-deliver state ", "") == []


def test_an_unknown_shell_is_a_syntax_error():
    result = run("completion", "csh")
    assert (result.code, result.stdout) == (2, "")
    assert "bash" in result.stderr
